"""A simulated camera, for the demo and the tests."""

import time
from collections.abc import Callable, Sequence

from hardware.cameras.source import AutoControl, FrameSource, Pixels


class SimulatedCamera:
    """A `FrameSource` that shows `scene`, or a real camera's frames while `webcam` is set."""

    description = "simulated"
    controls: Sequence[AutoControl] = ()
    frozen_timeout: float | None = None

    def __init__(self, scene: Pixels, rate: float = 15) -> None:
        self.scene = scene
        self.webcam: Callable[[], FrameSource] | None = None  # opens the real camera; a failure unsets it
        self.webcam_failed = False
        self._interval = 1 / rate
        self._webcam_source: FrameSource | None = None

    def read(self) -> Pixels:
        if open_webcam := self.webcam:
            try:
                if self._webcam_source is None:
                    self._webcam_source = open_webcam()
                return self._webcam_source.read()
            except OSError:
                self.webcam = None
                self.webcam_failed = True
        self.close()
        time.sleep(self._interval)
        return self.scene

    def skip(self) -> None:
        self.read()

    def close(self) -> None:
        if self._webcam_source:
            self._webcam_source.close()
            self._webcam_source = None
