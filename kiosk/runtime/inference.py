"""Recognition in a running kiosk: one thread answers the loop's requests, and another keeps its recogniser fresh."""

import logging
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cv2
from filelock import Timeout

from hardware.cameras.camera import Camera
from hardware.cameras.source import Pixels
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.recognition.live_model import versions_fingerprint
from kiosk.recognition.photo_search import index_photos
from kiosk.recognition.progress import Progress
from kiosk.recognition.second_network import SecondNetworkState
from kiosk.runtime.second_network import SecondNetworkLoader
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import Event, PlatterPart, Recognise, Recognised, RecognitionResult
from kiosk.storage.store import Store
from models.backbone import Embedding
from models.classifier.classifier import Classifier
from models.heads.grid import bounding_box
from models.heads.hashing import PhotoHasher
from models.images import network_input, resize
from models.recogniser import Recogniser

log = logging.getLogger(__name__)

THUMBNAIL_SIZE = 28  # pixels; frames are compared at this size
MAX_STILL_DIFFERENCE = 6  # grey levels by which a spot of an unchanged picture may differ

# Times are in seconds.
UPDATE_INTERVAL = 0.2
SHOPPER_POLL_INTERVAL = 0.05
LEARN_FROM_SALES_INTERVAL = 600.0  # each round rewrites some 30 MB
INDEX_BATCH_SIZE = 4  # photos that are added to the photo index in one step


@dataclass(frozen=True)
class _EmbeddedFrame:
    """The last frame that went through the networks."""

    recogniser: Recogniser
    thumbnail: Pixels
    embedding: Embedding

    def looks_like(self, thumbnail: Pixels) -> bool:
        return bool(cv2.absdiff(thumbnail, self.thumbnail).max() <= MAX_STILL_DIFFERENCE)


class InferenceWorker:
    """Recognises a camera frame when the loop asks, and only then."""

    def __init__(self, camera: Camera | None, post: Callable[[Event], None]) -> None:
        self.requests: queue.SimpleQueue[Recognise] = queue.SimpleQueue()
        self.recogniser: Recogniser | None = None  # `ModelUpdater` swaps it by reference
        self.camera = camera
        self._post = post
        self._last_frame: _EmbeddedFrame | None = None

    def start(self, supervisor: Supervisor) -> None:
        supervisor.consume(Job("Recognition", retry_after=0, low_priority=True), self.requests, self._answer)

    def _answer(self, request: Recognise) -> None:
        if not self.requests.empty():  # a newer request makes this one out of date
            return
        result = None
        try:
            result = self._recognise(request.after)
        finally:
            self._post(Recognised(request.load_seq, request.settled, result))

    def _recognise(self, after: float) -> RecognitionResult | None:
        """Recognise the first frame taken after that moment. Return None without a model, a camera or a frame."""
        recogniser = self.recogniser
        if recogniser is None or self.camera is None:
            return None
        frame = self.camera.first_after(after)
        if frame is None:
            return None
        embedding, is_still = self._embed(recogniser, network_input(frame.pixels))
        prediction = recogniser.rank(embedding)
        parts = [PlatterPart(part.product, part.probability, bounding_box(part.heatmap)) for part in prediction.mixed]
        return RecognitionResult(
            ranking=prediction.ranking,
            tiles=prediction.tiles,
            visual_ranking=prediction.visual_ranking,
            unsure=prediction.unsure,
            bag=prediction.in_bag,
            parts=tuple(parts),
            is_still=is_still,
            photo=frame.pixels,
            model=recogniser.backbone.version.name,
            known=recogniser.known_products,
        )

    def _embed(self, recogniser: Recogniser, pixels: Pixels) -> tuple[Embedding, bool]:
        """Return a frame's embedding, and whether the frame looks like the last.

        Goods usually lie still before the weight does, and then the networks need not run again.
        """
        thumbnail = resize(pixels, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        last = self._last_frame
        if last and last.recogniser is recogniser and last.looks_like(thumbnail):
            return last.embedding, True
        self._last_frame = _EmbeddedFrame(recogniser, thumbnail, recogniser.embed(pixels))
        return self._last_frame.embedding, False


class ModelUpdater:
    """Loads the model, and gives the `InferenceWorker` a new recogniser whenever the store has learned something.

    With time to spare, it also learns from the photos of sales, and adds photos to the index for photo search.
    """

    def __init__(self, store: Store, worker: InferenceWorker, is_shopper_present: Callable[[], bool]) -> None:
        self.second_network = SecondNetworkLoader(store, lambda: worker.recogniser)
        self._store = store
        self._worker = worker
        self._is_shopper_present = is_shopper_present
        self._fitter: Fitter | None = None
        self._versions_fingerprint = ""
        self._fit_fingerprint = ""
        self._files_fingerprint = ""
        self._second_generation = 0
        self._next_learning_at = 0.0
        self._indexing: Iterator[None] = iter(())

    def start(self, supervisor: Supervisor) -> None:
        def pause_for_shoppers(items: Iterator[Any], total: int) -> Iterator[Any]:
            """Hold up long work between its items, so that a shopper's frame gets both cores."""
            for item in items:
                while self._worker.recogniser and self._is_shopper_present() and not supervisor.stopping.is_set():
                    supervisor.stopping.wait(SHOPPER_POLL_INTERVAL)
                supervisor.raise_if_stopping()
                yield item

        def step() -> bool:
            has_more = self._do_next_task(pause_for_shoppers)
            if has_more:
                supervisor.stopping.wait(UPDATE_INTERVAL)
            return has_more

        job = Job("Learning", retry_after=30, max_failures=1, timeout=None, low_priority=True)
        supervisor.poll(job, step, UPDATE_INTERVAL, on_db_change=True)
        self.second_network.start(supervisor, pause_for_shoppers)

    def _do_next_task(self, progress: Progress) -> bool:
        """Do the most pressing task, and return whether there may be another."""
        fitter = self._live_fitter()
        # The second network's progress does not show in the database, so it is polled.
        awaits_second = self.second_network.state is SecondNetworkState.PREPARING
        with suppress(Timeout):  # whoever holds the lock is teaching, and will leave a classifier
            fingerprint = fitter.fingerprint()
            if self._is_stale(fitter, fingerprint):
                self._refit(fitter, fingerprint, progress)
            elif time.monotonic() >= self._next_learning_at:
                self._learn_from_sales(fitter, progress)
            elif not self._is_shopper_present():
                return self._index_next_photos() or awaits_second
        return True  # also if the lock was taken or a shopper is present, so that the task is tried again

    def _is_stale(self, fitter: Fitter, fingerprint: str) -> bool:
        """Return whether a refit would give another recogniser."""
        serves_with_second = self._worker.recogniser and self._worker.recogniser.second_network
        return (
            fingerprint != self._fit_fingerprint
            or fitter.files_fingerprint() != self._files_fingerprint
            or self._second_generation != self.second_network.generation
            or bool(fitter.second and fitter.second.has_photos_left and serves_with_second)
        )

    def _refit(self, fitter: Fitter, fingerprint: str, progress: Progress) -> None:
        with fitter.lock.acquire(blocking=False):
            classifier = fitter.update_classifier(progress)
            self._serve_new_photos(fitter, classifier)
            generation = self.second_network.generation
            fitter.second = self.second_network.fitter
            self._serve(fitter.make_recogniser(classifier, fitter.fit_second_network(classifier, progress)))
            self._second_generation = generation
            self._fit_fingerprint = fingerprint
            self._files_fingerprint = fitter.files_fingerprint()

    def _serve_new_photos(self, fitter: Fitter, classifier: Classifier) -> None:
        """If only photos were added, put them to use in the first network before the second has looked at them."""
        old = self._worker.recogniser
        if not (old and old.second_network and old.backbone is fitter.backbone):
            return
        has_same_products = classifier.products == old.classifier.products
        has_more_photos = classifier.lda.photos.sum() > old.classifier.lda.photos.sum()
        if has_same_products and has_more_photos:
            self._serve(fitter.make_recogniser(classifier, old.second_network))

    def _learn_from_sales(self, fitter: Fitter, progress: Progress) -> None:
        with fitter.lock.acquire(blocking=False):
            if self._store.settings.camera.learn_from_sales:
                learn_from_sales(fitter, progress=progress)
        self._next_learning_at = time.monotonic() + LEARN_FROM_SALES_INTERVAL
        self._fit_fingerprint = ""  # forces a refit, which also brings the sales frequencies up to date
        self._indexing = index_photos(self._store, PhotoHasher(fitter.backbone), INDEX_BATCH_SIZE)

    def _index_next_photos(self) -> bool:
        """Add one batch of photos to the index. Return False if there was none left."""
        try:
            next(self._indexing)
        except StopIteration:
            return False
        return True

    def _live_fitter(self) -> Fitter:
        """Return the fitter of the live model. After a change of model, the old recogniser serves until the refit."""
        fingerprint = versions_fingerprint(self._store)
        if self._fitter and fingerprint == self._versions_fingerprint:
            return self._fitter
        fitter = Fitter.for_live_model(self._store)
        self._fitter = fitter
        self._versions_fingerprint = fingerprint
        self._next_learning_at = 0
        if self._worker.recogniser is None:
            self._serve_saved_classifier(fitter)
        return fitter

    def _serve_saved_classifier(self, fitter: Fitter) -> None:
        """Start with the classifier of the last run. It may be out of date, but that is better than none."""
        if saved := fitter.load_saved():
            classifier, _fingerprint = saved
            self._serve(fitter.make_recogniser(classifier))

    def _serve(self, recogniser: Recogniser) -> None:
        previous = self._worker.recogniser
        self._worker.recogniser = recogniser
        backbone = recogniser.backbone
        if previous is None or previous.backbone is not backbone:
            log.info("Recognition runs on %s, with the model %s", backbone.runs_on, backbone.version.name)
        if recogniser.second_network and not (previous and previous.second_network):
            log.info("The second network serves")
