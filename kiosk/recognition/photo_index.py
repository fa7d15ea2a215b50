"""Re-exports the photo index, which has moved to `photo_search`."""

from kiosk.recognition.photo_search import CODES_PER_BLOCK, PhotoIndex

__all__ = ["CODES_PER_BLOCK", "PhotoIndex"]
