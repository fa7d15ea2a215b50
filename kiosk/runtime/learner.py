"""Loads the model, and hands the lookout a new recogniser whenever the store has learned something."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from filelock import Timeout

from kiosk.learning.fitting import Fitter, Progress
from kiosk.learning.from_sales import learn_from_sales
from kiosk.learning.live import versions_stamp
from kiosk.learning.similar import index_photos
from kiosk.runtime.lookout import Lookout
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.store import Store
from models.heads.codes import Coder
from models.recogniser import Recogniser

log = logging.getLogger(__name__)

INTERVAL = 0.2
SALES_INTERVAL = 600.0  # each round rewrites some 30 MB
PHOTOS_A_TURN = 4  # that get their codes for photo search


class Learner:
    def __init__(self, store: Store, lookout: Lookout, shopper_present: Callable[[], bool]) -> None:
        self._store = store
        self._lookout = lookout
        self._shopper_present = shopper_present
        self._fitter: Fitter | None = None
        self._stamp = self._files_stamp = self._choice = ""
        self._next_sales = 0.0
        self._indexing: Iterator[None] = iter(())

    def start(self, supervisor: Supervisor) -> None:
        def politely(items: Iterator[Any], total: int) -> Iterator[Any]:
            """A shopper's frame gets both cores."""
            for item in items:
                while self._lookout.recogniser and self._shopper_present() and not supervisor.stopping.wait(0.05):
                    pass
                supervisor.raise_if_stopping()
                yield item

        def step() -> bool:
            has_more = self._step(politely)
            supervisor.stopping.wait(INTERVAL if has_more else 0)
            return has_more

        job = Job("Learning", retry_after=30, max_failures=1, timeout=None, low_priority=True)
        supervisor.poll(job, step, INTERVAL, needs_news=True)

    def _step(self, progress: Progress) -> bool:
        """Does the most pressing thing. Returns whether there may be more."""
        fitter = self._live_fitter()
        with suppress(Timeout):  # whoever holds the lock is teaching, and will leave a classifier
            stamp = fitter.stamp()
            if stamp != self._stamp or fitter.files_stamp() != self._files_stamp:
                with fitter.lock.acquire(blocking=False):
                    self._serve(fitter.recogniser(progress))
                    self._stamp = stamp
                    self._files_stamp = fitter.files_stamp()
            elif time.monotonic() >= self._next_sales:
                with fitter.lock.acquire(blocking=False):
                    if self._store.settings.camera.learn_from_sales:
                        learn_from_sales(fitter, progress=progress)
                # The next recogniser also brings the sales frequencies up to date.
                self._next_sales, self._stamp = time.monotonic() + SALES_INTERVAL, ""
                self._indexing = index_photos(self._store, Coder(fitter.backbone), PHOTOS_A_TURN)
            elif not self._shopper_present():
                return next(self._indexing, False) is None
        return True

    def _live_fitter(self) -> Fitter:
        """When another model is chosen, or this one is damaged, the last recogniser serves until one is fitted."""
        choice = versions_stamp(self._store)
        if self._fitter and choice == self._choice:
            return self._fitter
        fitter = Fitter.live(self._store)
        self._fitter = fitter
        self._choice = choice
        self._next_sales = 0
        if not self._lookout.recogniser and (saved := fitter.saved()):  # out of date, perhaps, but better than none
            self._serve(fitter.serving(saved[0]))
        return fitter

    def _serve(self, recogniser: Recogniser) -> None:
        before, self._lookout.recogniser, backbone = self._lookout.recogniser, recogniser, recogniser.backbone
        if not before or before.backbone is not backbone:
            log.info("Recognition runs on %s, with the model %s", backbone.runs_on, backbone.version.name)
