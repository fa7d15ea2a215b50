"""Moved to appearances.py."""

from kiosk.catalog.appearances import DRAWINGS, find_drawing

__all__ = ["DRAWINGS", "find_drawing"]
