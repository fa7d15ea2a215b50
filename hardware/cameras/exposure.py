"""Locks exposure and white balance on the empty platter, so that a heap of carrots does not turn the picture blue."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hardware.cameras.source import Control, Pixels, sample

log = logging.getLogger(__name__)

SETTLING = 2.0  # seconds that the camera gets to adjust itself
TAKING_EFFECT = 0.5
JUMP = 0.12  # of a colour's level; some cameras fall back to a stored value when locked
DRIFT, DRIFT_PATIENCE = 0.25, 10.0  # the shop's light has changed


class ExposureLock:
    """Locks one control at a time, and sees in the picture whether that did harm."""

    def __init__(self, controls: Sequence[Control]) -> None:
        self.held: list[Control] = []
        self._controls = controls
        self._untried = list(controls)
        self._on_trial: Control | None = None
        self._light: NDArray[np.float64] | None = None  # of the empty platter, as the camera itself chose to show it
        self._since: float | None = None

    def watch(self, platter: Pixels, is_empty: bool, now: float) -> None:
        if not (self._untried or self.held):
            return
        if not is_empty or self._since is None:
            self._since = now
            return
        light, waited = sample(platter).mean(axis=(0, 1)) + 10, now - self._since
        change = 0 if self._light is None else np.abs(light / self._light - 1).max()
        if self._on_trial:
            if waited > TAKING_EFFECT:
                if change > JUMP:
                    self._give_up(self._on_trial)
                self._on_trial, self._since = None, now
        elif self._untried:
            if waited > SETTLING:
                self._light, self._since = light, now
                self._try(self._untried.pop(0))
        elif change < DRIFT:
            self._since = now
        elif waited > DRIFT_PATIENCE:
            while self.held:
                self.held.pop().release()
            self._untried, self._since = list(self._controls), now

    def _try(self, control: Control) -> None:
        self.held.append(control)
        if control.hold():
            self._on_trial = control
        else:
            self._give_up(control)

    def _give_up(self, control: Control) -> None:
        self.held.remove(control)
        control.release()
        log.info("Camera: its %s cannot be locked, and stays automatic", control.name)
