"""Tells a live picture from a black or frozen one. An unplugged camera may go on giving its last frame for ever."""

import numpy as np

from hardware.cameras.source import Pixels, sample

BLACK = 20  # of 255
LIT_SHARE = 0.01
LONGEST_BLACKNESS = 2.0  # a camera that has just been opened may be black for a moment


class Health:
    def __init__(self, longest_stillness: float | None) -> None:
        self._longest_stillness = longest_stillness
        self._last: Pixels | None = None
        self._changed_at = 0.0
        self._lit_at: float | None = None

    def is_news(self, pixels: Pixels, now: float) -> bool:
        """Whether the frame may be used. Raises OSError once the trouble has lasted."""
        spots = sample(pixels)
        is_lit = np.count_nonzero(spots > BLACK) >= LIT_SHARE * spots.size
        if is_lit or self._lit_at is None:
            self._lit_at = now
        if now - self._lit_at > LONGEST_BLACKNESS:
            raise OSError("its picture is black")
        # A sensor's noise makes no two frames the same.
        if not is_lit or self._last is None or not np.array_equal(spots, self._last):
            self._last, self._changed_at = spots, now
        if self._longest_stillness and now - self._changed_at > self._longest_stillness:
            raise OSError("its picture is frozen")
        return bool(is_lit)
