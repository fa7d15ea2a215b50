"""Moved."""

from hardware.simulators import SimulatedCamera

__all__ = ["SimulatedCamera"]
