"""The screens of staff and managers, at the kiosk and in an office. Every field works by touch alone.

- `screen`: `StaffScreen`, the frame around all pages, and the only name that the rest of the kiosk needs.
- `navigator`: `StaffPage`, and the `Navigator` through which pages open others and run jobs.
- `home`: the menu, from which every other page is reached.
- `manager/` and `setup/`: the pages for managers only.
"""
