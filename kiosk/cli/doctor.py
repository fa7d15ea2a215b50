"""Moved."""

from kiosk.cli.setup import doctor

__all__ = ["doctor"]
