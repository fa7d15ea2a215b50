"""The camera loop. It keeps only the newest usable frame, and of that only the platter.

Each frame passes a `FrameMonitor`, which notices a black or frozen picture, and an `ExposureLock`.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardware.cameras.source import AutoControl, CameraError, CameraFault, FrameSource, Pixels, subsample
from hardware.link import keep_connected

log = logging.getLogger(__name__)

CropBox = tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1
WHOLE_PICTURE: CropBox = (0, 0, 1, 1)

# In seconds.
FRAME_TTL = 1.0
IDLE_INTERVAL = 0.3  # between the frames that are decoded while the platter is empty
BLACK_TIMEOUT = 2.0  # a camera that has just been opened may be black for a moment

MAX_BLACK_LEVEL = 20  # of 255
MIN_LIT_FRACTION = 0.01

# For locking the exposure, in seconds with the platter empty.
SETTLE_TIME = 2.0  # for the camera to adjust itself before a lock
TRIAL_TIME = 0.5  # for a lock to take effect
DRIFT_TIMEOUT = 10.0  # of changed light, after which the locks are made again

# As fractions of a colour's level.
MAX_JUMP = 0.12  # some cameras fall back to a stored value when they are locked
MAX_DRIFT = 0.25  # more than this means that the shop's light has changed

LEVEL_OFFSET = 10  # of 255; it keeps noise in a dark picture from looking like a large change


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture of the platter."""

    pixels: Pixels
    taken: float  # by time.monotonic()


class Camera:
    """A camera above the platter. One thread calls `run`, and any other may ask for frames."""

    def __init__(self, connect: Callable[[], FrameSource], platter: CropBox, locks_exposure: bool = True) -> None:
        self.description = ""  # of the source that was opened last
        self._connect = connect
        self._platter = platter
        self._locks_exposure = locks_exposure
        self._frame: Frame | None = None
        self._frame_changed = threading.Condition()
        self._wanted_after = 0.0

    def newest(self) -> Frame | None:
        """Return the newest frame, or None if there is none from the last FRAME_TTL seconds."""
        frame = self._frame
        if frame and time.monotonic() - frame.taken < FRAME_TTL:
            return frame
        return None

    def first_after(self, moment: float) -> Frame | None:
        """Wait for a frame taken after `moment`. Return None, without waiting, if the camera gives no frames."""

        def is_wait_over() -> bool:
            frame = self.newest()
            return frame is None or frame.taken > moment

        self._wanted_after = moment
        with self._frame_changed:
            self._frame_changed.wait_for(is_wait_over, FRAME_TTL)
            frame = self.newest()
        return frame if frame and frame.taken > moment else None

    def run(self, platter_is_empty: Callable[[], bool], on_lost: Callable[[str], None], stop: threading.Event) -> None:
        """Keep the newest frame until `stop` is set, and reconnect after every failure."""

        def read_camera() -> None:
            try:
                for frame in self.frames(platter_is_empty, stop.is_set):
                    self._publish(frame)
            finally:
                self._publish(None)

        keep_connected(read_camera, on_lost, stop)

    def frames(
        self, platter_is_empty: Callable[[], bool] = lambda: False, should_stop: Callable[[], bool] = lambda: False
    ) -> Iterator[Frame]:
        """Open the camera and yield its frames. Raise CameraError if it is gone, black or frozen."""
        with closing(self._connect()) as source:
            self.description = source.description
            monitor = FrameMonitor(source.frozen_timeout)
            exposure = ExposureLock(source.controls)
            taken = 0.0
            while not should_stop():
                is_awaited = self._wanted_after >= taken
                is_due = time.monotonic() - taken >= IDLE_INTERVAL
                if not is_awaited and not is_due and platter_is_empty():
                    source.skip()
                    continue
                pixels = source.read()
                taken = time.monotonic()
                if monitor.is_usable(pixels, taken):
                    platter = self._crop(pixels)
                    if self._locks_exposure:
                        exposure.update(platter, platter_is_empty(), taken)
                    yield Frame(platter, taken)

    def _publish(self, frame: Frame | None) -> None:
        with self._frame_changed:
            self._frame = frame
            self._frame_changed.notify_all()

    def _crop(self, pixels: Pixels) -> Pixels:
        height, width, _ = pixels.shape
        left, top, right, bottom = self._platter
        rows = slice(int(top * height), math.ceil(bottom * height))
        columns = slice(int(left * width), math.ceil(right * width))
        return pixels[rows, columns]


class FrameMonitor:
    """Tells a live picture from a black or frozen one. An unplugged camera may repeat its last frame for ever."""

    def __init__(self, frozen_timeout: float | None) -> None:
        self._frozen_timeout = frozen_timeout
        self._previous: Pixels | None = None
        self._changed_at = 0.0
        self._lit_at: float | None = None

    def is_usable(self, pixels: Pixels, now: float) -> bool:
        """Return whether a frame may be used. Raise CameraError once the picture has been black or frozen too long."""
        sample = subsample(pixels)
        is_lit = bool(np.count_nonzero(sample > MAX_BLACK_LEVEL) >= MIN_LIT_FRACTION * sample.size)
        if is_lit or self._lit_at is None:
            self._lit_at = now
        if now - self._lit_at > BLACK_TIMEOUT:
            raise CameraError(CameraFault.BLACK)
        # A sensor's noise makes no two live frames the same.
        if not is_lit or self._previous is None or not np.array_equal(sample, self._previous):
            self._previous = sample
            self._changed_at = now
        if self._frozen_timeout and now - self._changed_at > self._frozen_timeout:
            raise CameraError(CameraFault.FROZEN)
        return is_lit


class ExposureLock:
    """Locks exposure and white balance on the empty platter, so that a heap of carrots does not turn the picture blue.

    It locks one control at a time, undoes a lock that spoils the picture, and starts over when the light changes.
    """

    def __init__(self, controls: Sequence[AutoControl]) -> None:
        self.locked: list[AutoControl] = []
        self._controls = controls
        self._untried = list(controls)
        self._on_trial: AutoControl | None = None
        self._reference: NDArray[np.float64] | None = None  # the empty platter's colour just before the last lock
        self._timer_started_at: float | None = None

    def update(self, platter: Pixels, is_empty: bool, now: float) -> None:
        """Take the next step, if one is due. Call this with every frame."""
        if not (self._untried or self.locked):
            return
        if not is_empty or self._timer_started_at is None:
            self._timer_started_at = now
            return
        waited = now - self._timer_started_at
        colour = subsample(platter).mean(axis=(0, 1)) + LEVEL_OFFSET
        change = 0 if self._reference is None else np.abs(colour / self._reference - 1).max()

        if self._on_trial:
            if waited > TRIAL_TIME:
                if change > MAX_JUMP:
                    self._leave_automatic(self._on_trial)
                self._on_trial = None
                self._timer_started_at = now
        elif self._untried:
            if waited > SETTLE_TIME:
                self._reference = colour
                self._timer_started_at = now
                self._try_lock(self._untried.pop(0))
        elif change < MAX_DRIFT:
            self._timer_started_at = now
        elif waited > DRIFT_TIMEOUT:
            self._unlock_all()
            self._timer_started_at = now

    def _try_lock(self, control: AutoControl) -> None:
        self.locked.append(control)
        if control.lock():
            self._on_trial = control
        else:
            self._leave_automatic(control)

    def _leave_automatic(self, control: AutoControl) -> None:
        self.locked.remove(control)
        control.unlock()
        log.info("Camera: its %s cannot be locked, and stays automatic", control.name)

    def _unlock_all(self) -> None:
        while self.locked:
            self.locked.pop().unlock()
        self._untried = list(self._controls)
