"""Looks at the platter when the loop asks, and only then."""

import logging
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import cv2
from filelock import Timeout

from hardware.cameras.camera import Camera
from hardware.cameras.source import Pixels
from kiosk.recognition.fitting import Fitter, Progress
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.recognition.live_model import versions_fingerprint
from kiosk.recognition.photo_search import index_photos
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import Event, PlatterPart, Recognise, Recognised, RecognitionResult
from kiosk.storage.store import Store
from models.backbone import Embedding
from models.heads.grid import bounding_box
from models.heads.hashing import PhotoHasher
from models.images import network_input, resize
from models.recogniser import Recogniser

THUMBNAIL = 28
NOISE = 6  # grey levels by which a spot of an unchanged picture may differ


class InferenceWorker:
    def __init__(self, camera: Camera | None, post: Callable[[Event], None]) -> None:
        self.requests: queue.SimpleQueue[Recognise] = queue.SimpleQueue()
        self.recogniser: Recogniser | None = None
        self._camera = camera
        self._post = post
        self._last: tuple[object, Pixels, Embedding] | None = None

    def start(self, supervisor: Supervisor) -> None:
        supervisor.consume(Job("Recognition", retry_after=0, low_priority=True), self.requests, self._answer)

    def _answer(self, request: Recognise) -> None:
        if not self.requests.empty():  # it is already out of date
            return
        recognition = None
        try:
            recognition = self._look(request.after)
        finally:
            self._post(Recognised(request.load_seq, request.settled, recognition))

    def _look(self, after: float) -> RecognitionResult | None:
        recogniser = self.recogniser
        if not (recogniser and self._camera and (frame := self._camera.first_after(after))):
            return None
        before = self._last
        seen = recogniser.rank(self._embed(recogniser, network_input(frame.pixels)))
        model, known = recogniser.backbone.version.name, recogniser.classifier.known_products
        is_still, parts = (
            self._last is before,
            tuple(PlatterPart(p.product, p.probability, bounding_box(p.heatmap)) for p in seen.mixed),
        )
        return RecognitionResult(
            seen.ranking, seen.unsure, seen.in_bag, model, frame.pixels, seen.visual_ranking, known, is_still, parts
        )

    def _embed(self, recogniser: Recogniser, pixels: Pixels) -> Embedding:
        """Goods usually lie still before the weight does, and the network need not run again."""
        backbone, thumbnail = recogniser.backbone, resize(pixels, THUMBNAIL, THUMBNAIL)
        if not self._last or self._last[0] is not backbone or cv2.absdiff(thumbnail, self._last[1]).max() > NOISE:
            self._last = backbone, thumbnail, backbone.embed(pixels)
        return self._last[2]


# JOINED from kiosk/runtime/learner.py:
# Loads the model, and hands the lookout a new recogniser whenever the store has learned something.


log = logging.getLogger(__name__)

UPDATE_INTERVAL = 0.2
SALES_INTERVAL = 600.0  # each round rewrites some 30 MB
PHOTOS_A_TURN = 4  # that get their codes for photo search


class ModelUpdater:
    def __init__(self, store: Store, lookout: InferenceWorker, shopper_present: Callable[[], bool]) -> None:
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
            supervisor.stopping.wait(UPDATE_INTERVAL if has_more else 0)
            return has_more

        job = Job("Learning", retry_after=30, max_failures=1, timeout=None, low_priority=True)
        supervisor.poll(job, step, UPDATE_INTERVAL, on_db_change=True)

    def _step(self, progress: Progress) -> bool:
        """Does the most pressing thing. Returns whether there may be more."""
        fitter = self._live_fitter()
        with suppress(Timeout):  # whoever holds the lock is teaching, and will leave a classifier
            stamp = fitter.fingerprint()
            if stamp != self._stamp or fitter.files_fingerprint() != self._files_stamp:
                with fitter.lock.acquire(blocking=False):
                    self._serve(fitter.build_recogniser(progress))
                    self._stamp = stamp
                    self._files_stamp = fitter.files_fingerprint()
            elif time.monotonic() >= self._next_sales:
                with fitter.lock.acquire(blocking=False):
                    if self._store.settings.camera.learn_from_sales:
                        learn_from_sales(fitter, progress=progress)
                # The next recogniser also brings the sales frequencies up to date.
                self._next_sales, self._stamp = time.monotonic() + SALES_INTERVAL, ""
                self._indexing = index_photos(self._store, PhotoHasher(fitter.backbone), PHOTOS_A_TURN)
            elif not self._shopper_present():
                return next(self._indexing, False) is None
        return True

    def _live_fitter(self) -> Fitter:
        """When another model is chosen, or this one is damaged, the last recogniser serves until one is fitted."""
        choice = versions_fingerprint(self._store)
        if self._fitter and choice == self._choice:
            return self._fitter
        fitter = Fitter.for_live_model(self._store)
        self._fitter = fitter
        self._choice = choice
        self._next_sales = 0
        if not self._lookout.recogniser and (
            saved := fitter.load_saved()
        ):  # out of date, perhaps, but better than none
            self._serve(fitter.make_recogniser(saved[0]))
        return fitter

    def _serve(self, recogniser: Recogniser) -> None:
        before, self._lookout.recogniser, backbone = self._lookout.recogniser, recogniser, recogniser.backbone
        if not before or before.backbone is not backbone:
            log.info("Recognition runs on %s, with the model %s", backbone.runs_on, backbone.version.name)
