"""Moved to driver.py."""

from hardware.scales.driver import PROTOCOLS

__all__ = ["PROTOCOLS"]
