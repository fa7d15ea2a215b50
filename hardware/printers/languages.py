"""Moved to driver.py."""

from hardware.printers.driver import LANGUAGES

__all__ = ["LANGUAGES"]
