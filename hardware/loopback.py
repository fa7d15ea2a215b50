"""Moved."""

from hardware.simulators import Loopback

__all__ = ["Loopback"]
