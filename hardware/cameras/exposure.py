"""Locks exposure and white balance on the empty platter, so that a heap of carrots does not turn the picture blue."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hardware.cameras.source import AutoControl, Pixels, subsample

log = logging.getLogger(__name__)

# In seconds, with the platter empty.
SETTLE_TIME = 2.0  # that the camera gets to adjust itself before a lock
TRIAL_TIME = 0.5  # that a lock gets to take effect
DRIFT_TIMEOUT = 10.0

# As fractions of a colour's level.
MAX_JUMP = 0.12  # some cameras fall back to a stored value when they are locked
MAX_DRIFT = 0.25  # more than this means that the shop's light has changed

LEVEL_OFFSET = 10  # of 255; it keeps noise in a dark picture from looking like a large change


class ExposureLock:
    """Locks one control at a time, undoes a lock that spoils the picture, and starts over when the light changes."""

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
