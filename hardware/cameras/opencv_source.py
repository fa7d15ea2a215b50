"""Reads a USB camera, a network stream or a video file through OpenCV."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
from cv2.typing import MatLike

from hardware.cameras.source import AutoControl, CameraError, CameraFault, FrameSource, Pixels

# Otherwise a read from a hung camera blocks for ten seconds. OpenCV looks these up when it first needs them.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "2")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it would repeat itself at every retry

USB_WIDTH = 1280
USB_HEIGHT = 720
MJPG = cv2.VideoWriter.fourcc(*"MJPG")  # uncompressed frames of that size come at only a few a second
NETWORK_TIMEOUT_MS = 3000
DEFAULT_VIDEO_FPS = 15


def open_source(name: str) -> FrameSource:
    """Open a stream's URL, a video file, or a USB camera by its path or number."""
    if "://" in name:
        return NetworkStream(name)
    if Path(name).is_file():
        return VideoFile(name)
    device = int(name) if name.isdecimal() else name
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    return UsbCamera(cv2.VideoCapture(device, backend))


class _CaptureSource:
    """A `FrameSource` over a `cv2.VideoCapture`."""

    controls: Sequence[AutoControl] = ()
    frozen_timeout: float | None = None

    def __init__(self, capture: cv2.VideoCapture) -> None:
        if not capture.isOpened():
            raise CameraError(CameraFault.CANNOT_OPEN)
        self._capture = capture
        self._configure()
        self.description = self._describe()

    def read(self) -> Pixels:
        self.skip()  # this grabs the frame, and `retrieve` then decodes it
        has_frame, frame = self._capture.retrieve()
        pixels = self._to_rgb(frame) if has_frame else None
        if pixels is None:
            raise CameraError(CameraFault.NO_PICTURE)
        return cast(Pixels, pixels)

    def skip(self) -> None:
        if not self._capture.grab():
            raise CameraError(CameraFault.NO_PICTURE)

    def close(self) -> None:
        self._capture.release()

    def _configure(self) -> None:
        """Set up the capture once it is open. Subclasses override this."""

    def _to_rgb(self, frame: MatLike) -> MatLike | None:
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def _describe(self) -> str:
        width = int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        fourcc = int(self._capture.get(cv2.CAP_PROP_FOURCC)) & 0x7F7F7F7F  # as four ASCII characters
        codec = fourcc.to_bytes(4, "little").decode()
        return f"{width}×{height} {codec}" if codec.isalnum() else f"{width}×{height}"


class VideoFile(_CaptureSource):
    """A video that plays in a loop, at its own frame rate."""

    def __init__(self, path: str) -> None:
        super().__init__(cv2.VideoCapture(path))
        self._next_frame_at = time.monotonic()

    def skip(self) -> None:
        time.sleep(max(0, self._next_frame_at - time.monotonic()))
        fps = self._capture.get(cv2.CAP_PROP_FPS) or DEFAULT_VIDEO_FPS
        self._next_frame_at = time.monotonic() + 1 / fps
        try:
            super().skip()
        except CameraError:  # the video has ended
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0)
            super().skip()

    def _configure(self) -> None:
        # FFmpeg decodes even the frames that are skipped. With format -1 it gives the JPEGs as they are instead.
        is_mjpg = self._capture.get(cv2.CAP_PROP_FOURCC) == MJPG
        self._gives_jpegs = is_mjpg and self._capture.set(cv2.CAP_PROP_FORMAT, -1)

    def _to_rgb(self, frame: MatLike) -> MatLike | None:
        if self._gives_jpegs:
            return cv2.imdecode(frame, cv2.IMREAD_COLOR_RGB)
        return super()._to_rgb(frame)


class NetworkStream(_CaptureSource):
    """A network camera, by any URL that FFmpeg reads."""

    # Between its key frames, a compressed picture of a still scene need not change.
    frozen_timeout: float | None = 12.0

    def __init__(self, url: str) -> None:
        parameters = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, NETWORK_TIMEOUT_MS),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, NETWORK_TIMEOUT_MS),
            *(cv2.CAP_PROP_N_THREADS, 1),  # each further decoding thread holds a frame back
        ]
        super().__init__(cv2.VideoCapture(url, cv2.CAP_FFMPEG, parameters))


class UsbCamera(_CaptureSource):
    """A USB camera, whose exposure and white balance can be locked."""

    frozen_timeout: float | None = 2.0

    def _configure(self) -> None:
        capture = self._capture
        capture.set(cv2.CAP_PROP_FOURCC, MJPG)
        self._set_size()
        if capture.get(cv2.CAP_PROP_FOURCC) != MJPG:  # some drivers forget the format when the size is set
            self._set_size()
            capture.set(cv2.CAP_PROP_FOURCC, MJPG)

        exposure = _CaptureControl(
            name="exposure",
            capture=capture,
            mode_property=cv2.CAP_PROP_AUTO_EXPOSURE,
            automatic_mode=3,
            manual_mode=1,
            value_property=cv2.CAP_PROP_EXPOSURE,
        )
        white_balance = _CaptureControl(
            name="white balance",
            capture=capture,
            mode_property=cv2.CAP_PROP_AUTO_WB,
            automatic_mode=1,
            manual_mode=0,
            value_property=cv2.CAP_PROP_WB_TEMPERATURE,
        )
        self.controls = (exposure, white_balance)
        for control in self.controls:
            control.unlock()  # a camera remembers its last lock, which may have been made in other light

    def _set_size(self) -> None:
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, USB_WIDTH)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, USB_HEIGHT)


@dataclass(kw_only=True)
class _CaptureControl:
    """An `AutoControl` that is two of OpenCV's properties. The modes are Video4Linux's numbers."""

    name: str
    capture: cv2.VideoCapture
    mode_property: int
    automatic_mode: int
    manual_mode: int
    value_property: int

    def lock(self) -> bool:
        value = self.capture.get(self.value_property)
        self.capture.set(self.mode_property, self.manual_mode)
        self.capture.set(self.value_property, value)
        return self.capture.get(self.mode_property) == self.manual_mode

    def unlock(self) -> None:
        self.capture.set(self.mode_property, self.automatic_mode)
