"""Moved to kiosk/catalog/vocabulary.py."""

from kiosk.catalog.vocabulary import word_list

__all__ = ["word_list"]
