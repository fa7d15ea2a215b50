"""Gets a store ready to sell: the checks of `greengrocer doctor`, and what the set-up wizard does.

- `doctor`: `run_checks`, which checks a whole store. `device_checks` has those of the scale, printer and camera.
- `findings`: `Finding`, and `explain_port_errors` for any command that opens a port.
- `installer`: `find_blockers`, which says why a store may not sell, and the wizard's probes and test labels.
- `clock`: `set_time`, for a PC whose clock is wrong.
"""
