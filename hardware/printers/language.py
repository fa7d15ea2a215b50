"""Moved to printer.py."""

from hardware.printers.printer import Paper

__all__ = ["Paper"]
