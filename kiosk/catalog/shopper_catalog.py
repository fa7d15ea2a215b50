"""Moved to search.py."""

from kiosk.catalog.search import ShopperCatalog, alphabetical_key, display_fingerprint, distinguishing_words

__all__ = ["ShopperCatalog", "alphabetical_key", "display_fingerprint", "distinguishing_words"]
