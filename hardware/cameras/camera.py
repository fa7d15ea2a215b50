"""The camera loop. It keeps the newest frame only, and of that only the platter."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hardware.link import keep_connected

Pixels = NDArray[np.uint8]  # height, width, RGB
Region = tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1

FRAME_LIFE = 1.0


class Source(Protocol):
    def read(self) -> Pixels:
        """Waits for the next frame. Raises OSError if there is none."""

    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    taken: float  # time.monotonic()


class Camera:
    def __init__(self, connect: Callable[[], Source], region: Region) -> None:
        self._connect = connect
        self._region = region
        self._frame: Frame | None = None
        self._arrived = threading.Condition()

    def newest(self) -> Frame | None:
        frame = self._frame
        return frame if frame and time.monotonic() - frame.taken < FRAME_LIFE else None

    def first_after(self, moment: float) -> Frame | None:
        """Waits for a frame taken after `moment`; None at once if the camera is not delivering."""
        with self._arrived:
            self._arrived.wait_for(lambda: not (new := self.newest()) or new.taken > moment, FRAME_LIFE)
            frame = self.newest()
        return frame if frame and frame.taken > moment else None

    def run(self, lost: Callable[[str], None], stop: threading.Event) -> None:
        def session() -> None:
            try:
                with closing(self._connect()) as source:
                    while not stop.is_set():
                        self._publish(Frame(self._platter(source.read()), time.monotonic()))
            finally:
                self._publish(None)

        keep_connected(session, lost, stop)

    def _publish(self, frame: Frame | None) -> None:
        with self._arrived:
            self._frame = frame
            self._arrived.notify_all()

    def _platter(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        left, top, right, bottom = self._region
        rows = slice(int(top * height), math.ceil(bottom * height))
        return pixels[rows, int(left * width) : math.ceil(right * width)]
