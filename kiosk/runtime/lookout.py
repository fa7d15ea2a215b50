"""Looks at the platter when the loop asks, and only then."""

import queue
from collections.abc import Callable

import cv2

from hardware.cameras.camera import Camera
from hardware.cameras.source import Pixels
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import Event, Part, Recognise, Recognised, Sighting
from models.backbone.preprocess import network_input, resize
from models.backbone.session import Embedding
from models.heads.maps import box_of
from models.recogniser import Recogniser

THUMBNAIL = 28
NOISE = 6  # grey levels by which a spot of an unchanged picture may differ


class Lookout:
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
        sighting = None
        try:
            sighting = self._look(request.after)
        finally:
            self._post(Recognised(request.load, request.settled, sighting))

    def _look(self, after: float) -> Sighting | None:
        recogniser = self.recogniser
        if not (recogniser and self._camera and (frame := self._camera.first_after(after))):
            return None
        before = self._last
        seen = recogniser.rank(self._embed(recogniser, network_input(frame.pixels)))
        model, known = recogniser.backbone.version.name, recogniser.classifier.known
        is_still, parts = (
            self._last is before,
            tuple(Part(p.product, p.probability, box_of(p.weights)) for p in seen.mixed),
        )
        return Sighting(seen.ranking, seen.unsure, seen.bag, model, frame.pixels, seen.by_sight, known, is_still, parts)

    def _embed(self, recogniser: Recogniser, pixels: Pixels) -> Embedding:
        """Goods usually lie still before the weight does, and the network need not run again."""
        backbone, thumbnail = recogniser.backbone, resize(pixels, THUMBNAIL, THUMBNAIL)
        if not self._last or self._last[0] is not backbone or cv2.absdiff(thumbnail, self._last[1]).max() > NOISE:
            self._last = backbone, thumbnail, backbone.embed(pixels)
        return self._last[2]
