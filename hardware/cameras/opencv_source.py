"""A camera, stream or video file, through OpenCV."""

import os
import time
from pathlib import Path
from typing import cast

import cv2

from hardware.cameras.camera import Pixels

# Otherwise a read from a hung camera blocks for ten seconds. OpenCV looks this up at the first read.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "2")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it would repeat itself at every retry


class OpenCvSource:
    """`source` is a camera's number or path, a URL, or a video file, which plays in a loop."""

    def __init__(self, source: str, size: tuple[int, int] = (1280, 720)) -> None:
        self._capture = cv2.VideoCapture(int(source) if source.isdecimal() else source)
        if not self._capture.isOpened():
            raise OSError("it cannot be opened")  # no name here: a stream's URL may hold a password
        self._is_file = Path(source).is_file()
        self._next_frame = time.monotonic()
        if not self._is_file:
            # Uncompressed frames of this size come at a few a second.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])

    def read(self) -> Pixels:
        if self._is_file:
            time.sleep(max(0, self._next_frame - time.monotonic()))
            self._next_frame = time.monotonic() + 1 / (self._capture.get(cv2.CAP_PROP_FPS) or 15)
        found, frame = self._capture.read()
        if not found and self._is_file:
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0)
            found, frame = self._capture.read()
        if not found:
            raise OSError("it gives no picture")
        return cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))

    def close(self) -> None:
        self._capture.release()
