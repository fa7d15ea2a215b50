"""Gets the second network ready in a running kiosk, which sells with the first alone in the meantime."""

import logging
import time
from collections.abc import Callable

from kiosk.recognition.progress import Progress
from kiosk.recognition.second_network import KIOSK_MAX_PHOTOS, SecondNetworkFitter, SecondNetworkState
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.store import Store
from models.classifier.classifier import Classifier
from models.errors import ModelError
from models.recogniser import Recogniser
from models.siglip.encoders import ImageEncoder, start_worker
from models.siglip.files import is_enabled

log = logging.getLogger(__name__)

# Times are in seconds.
POLL_INTERVAL = 0.2
RETRY_INTERVAL = 600.0  # after a download has failed, or the machine was found too slow


class SecondNetworkLoader:
    """Installs, loads and times the second network, and then makes the text vectors of each new catalog."""

    def __init__(self, store: Store, current_recogniser: Callable[[], Recogniser | None]) -> None:
        self.generation = 0  # rises whenever `fitter_for` may have a new answer
        self._store = store
        self._current_recogniser = current_recogniser
        self._state = SecondNetworkState.PREPARING if is_enabled() else SecondNetworkState.OFF
        self._fitter: SecondNetworkFitter | None = None
        self._classifier: Classifier | None = None  # the last whose texts were made
        self._next_load_at = 0.0

    @property
    def state(self) -> SecondNetworkState:
        recogniser = self._current_recogniser()
        return SecondNetworkState.SERVING if recogniser and recogniser.second_network else self._state

    def fitter_for(self, classifier: Classifier) -> SecondNetworkFitter | None:
        """Return the fitter, if it is ready for this classifier's products."""
        fitter = self._fitter
        return fitter if fitter and fitter.has_texts(classifier) else None

    def start(self, supervisor: Supervisor, progress: Progress) -> None:
        if self._state is SecondNetworkState.OFF:
            return
        job = Job("Second network", retry_after=RETRY_INTERVAL, timeout=None, low_priority=True)
        supervisor.poll(job, lambda: self._do_next_task(supervisor, progress), POLL_INTERVAL)

    def _do_next_task(self, supervisor: Supervisor, progress: Progress) -> None:
        recogniser = self._current_recogniser()
        if recogniser is None:  # the first network goes first
            return
        if self._fitter is None and time.monotonic() >= self._next_load_at:
            self._load(supervisor)
        classifier = recogniser.classifier
        if self._fitter is None or classifier is self._classifier:
            return
        if not self._fitter.has_texts(classifier):
            self._update_texts(self._fitter, classifier, progress)
        self._classifier = classifier

    def _update_texts(self, fitter: SecondNetworkFitter, classifier: Classifier, progress: Progress) -> None:
        self._state = SecondNetworkState.PREPARING
        try:
            fitter.update_texts(classifier, progress)
        except ModelError:
            self._state = SecondNetworkState.FETCHING  # the next try installs what is damaged
            raise
        self.generation += 1

    def _load(self, supervisor: Supervisor) -> None:
        """Load the encoder if it is fast enough. If it is missing, install it for the next call."""
        encoder = ImageEncoder.load()
        if encoder is None:
            self._install(supervisor)
        elif encoder.is_fast_enough():
            self._fitter = SecondNetworkFitter(self._store, encoder, KIOSK_MAX_PHOTOS)
        else:
            if self._state is not SecondNetworkState.TOO_SLOW:
                log.warning("This machine is too slow for the second network, so the first serves alone.")
            self._state = SecondNetworkState.TOO_SLOW
            self._next_load_at = time.monotonic() + RETRY_INTERVAL

    def _install(self, supervisor: Supervisor) -> None:
        self._state = SecondNetworkState.FETCHING
        log.info("Fetching the second network (1.5 GB, only this once). Until it has arrived, the first serves alone.")
        with start_worker() as worker:
            while worker.poll() is None:
                supervisor.stopping.wait(POLL_INTERVAL)
                supervisor.raise_if_stopping()
