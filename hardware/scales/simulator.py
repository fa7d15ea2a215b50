"""Moved."""

from hardware.simulators import SimulatedScale

__all__ = ["SimulatedScale"]
