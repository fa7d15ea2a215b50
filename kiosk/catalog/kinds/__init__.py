"""The shipped kinds of produce, and which of them a shop's product name means."""

from kiosk.catalog.kinds.matching import appearance_key, match_kind
from kiosk.catalog.kinds.table import Kind, all_kinds

__all__ = ["Kind", "all_kinds", "appearance_key", "match_kind"]
