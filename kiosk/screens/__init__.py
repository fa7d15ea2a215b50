"""The Qt screens. They show a view and post events or run jobs, and hold no rules of selling.

- `application`: `start_qt`, `run_until_closed` and the systemd watchdog.
- `window`: `KioskWindow`, which holds the shopper's screen and the staff's, and `show_failure`, which says why a
  kiosk cannot start.
- `robot`: `ShopperRobot`, which taps through the shopper's screen for the demo, tests and benchmarks.
- `shopper`, `staff`: the pages. `widgets`: the parts that both are made of.
"""
