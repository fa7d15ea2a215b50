"""Moved."""

from hardware.simulators import SimulatedPrinter

__all__ = ["SimulatedPrinter"]
