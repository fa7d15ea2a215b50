"""Decides when to take a teaching shot: the goods at rest, no hand moving, and unlike the shots before."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hardware.cameras.source import Pixels

STILL_FOR = 0.5  # seconds
SPOTS = 32  # a side
DIFFERENT = 18  # of 255, for one spot
MOVING, VARIED = 0.005, 0.025  # shares of the spots


class Shots:
    def __init__(self) -> None:
        self.taken: list[Pixels] = []
        self._spots: list[NDArray[np.int16]] = []
        self._last: NDArray[np.int16] | None = None
        self._still_since = 0.0

    def consider(self, pixels: Pixels, at_rest: bool, now: float) -> bool:
        """`at_rest` is the scale's word. True if this frame was taken."""
        spots = cv2.resize(pixels[::4, ::4], (SPOTS, SPOTS), interpolation=cv2.INTER_AREA).astype(np.int16)
        if not at_rest or self._last is None or _changed(spots, self._last) > MOVING:
            self._last, self._still_since = spots, now
        if now - self._still_since < STILL_FOR or any(_changed(spots, each) < VARIED for each in self._spots):
            return False
        self.taken.append(pixels)
        self._spots.append(spots)
        return True

    def drop(self, number: int) -> None:
        """Its picture stays known, so that it is not taken again at once."""
        del self.taken[number]


def _changed(one: NDArray[np.int16], other: NDArray[np.int16]) -> float:
    return float((np.abs(one - other).max(axis=2) > DIFFERENT).mean())
