"""Drivers for scales, printers, cameras and the speaker. This package knows nothing of selling or settings.

- `scales`, `printers`, `cameras`: one package a kind of device, each with its driver.
- `link`: moves bytes over a serial port, TCP or a USB device file.
- `simulators`: a simulated device of each kind.
- `speaker`: `Speaker`, which plays the chimes.

A failure has a type, and English text for the log. The kiosk words it for users.
"""
