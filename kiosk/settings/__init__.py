"""A store's settings.toml.

- `schema`: `Settings`, with a class for each section.
- `file`: `load_settings`, `edit_settings_file`, `write_settings`, and `store_folder` to find the store.
- `regions`: `REGIONS`, the defaults for each country.
- `hub_url`: `check_hub_url`.
"""
