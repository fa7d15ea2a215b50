"""The interface of anything that gives frames, and the ways in which it can fail."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # height, width, RGB

SUBSAMPLE_ROWS = 48


class CameraFault(StrEnum):
    """What is wrong with a camera. No value names the camera, since a stream's URL may hold a password."""

    CANNOT_OPEN = "it cannot be opened"
    NO_PICTURE = "it gives no picture"
    BLACK = "its picture is black"
    FROZEN = "its picture is frozen"


class CameraError(OSError):
    """A camera gives no usable frames."""

    def __init__(self, fault: CameraFault) -> None:
        super().__init__(fault)
        self.fault = fault


class AutoControl(Protocol):
    """A setting that a camera adjusts by itself unless it is locked, such as its exposure."""

    name: str

    def lock(self) -> bool:
        """Keep the present value. Return False if the camera refuses."""

    def unlock(self) -> None:
        """Let the camera adjust it again."""


class FrameSource(Protocol):
    """An open camera, stream or video."""

    description: str  # such as "1280×720 MJPG"
    controls: Sequence[AutoControl]
    frozen_timeout: float | None  # seconds without a change that mean a frozen picture; None if it may stand still

    def read(self) -> Pixels:
        """Wait for the next frame and return it. Raise CameraError if there is none."""

    def skip(self) -> None:
        """Wait for the next frame and drop it, without decoding it if possible."""

    def close(self) -> None: ...


def subsample(pixels: Pixels) -> Pixels:
    """Return a few thousand evenly spaced pixels, which are enough to judge a picture's light."""
    step = max(1, len(pixels) // SUBSAMPLE_ROWS)
    return pixels[::step, ::step].copy()
