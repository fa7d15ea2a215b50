"""Moved to driver.py."""

from hardware.printers.driver import PngFolder

__all__ = ["PngFolder"]
