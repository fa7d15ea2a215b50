"""Gets the second network ready in a running kiosk, which sells with the first alone in the meantime."""

import logging
import time
from collections.abc import Callable

from kiosk.recognition.progress import Progress
from kiosk.recognition.second_network import SecondNetworkFitter, SecondNetworkState
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.storage.store import Store
from models.classifier.classifier import Classifier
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
        self.fitter: SecondNetworkFitter | None = None  # once it has the texts of a catalog
        self.generation = 0  # rises whenever the fitter has new texts
        self._store = store
        self._current_recogniser = current_recogniser
        self._state = SecondNetworkState.OFF
        self._classifier: Classifier | None = None  # the last whose texts were made
        self._next_load_at = 0.0

    @property
    def state(self) -> SecondNetworkState:
        recogniser = self._current_recogniser()
        awaits_refit = recogniser and recogniser.classifier.products and not recogniser.second_network
        if self._state is SecondNetworkState.SERVING and awaits_refit:
            return SecondNetworkState.PREPARING
        return self._state

    def start(self, supervisor: Supervisor, progress: Progress) -> None:
        def step() -> None:
            try:
                self._do_next_task(supervisor, progress)
            except Exception:
                self._state = SecondNetworkState.FETCHING  # the next try installs what is missing or damaged
                raise

        if is_enabled():
            self._state = SecondNetworkState.PREPARING
            job = Job("Second network", retry_after=RETRY_INTERVAL, timeout=None, low_priority=True)
            supervisor.poll(job, step, POLL_INTERVAL)

    def _do_next_task(self, supervisor: Supervisor, progress: Progress) -> None:
        recogniser = self._current_recogniser()  # None until the first network serves
        if recogniser is None or recogniser.classifier is self._classifier:
            return
        fitter = self.fitter or self._load(supervisor)
        if fitter is None:
            return
        if not fitter.has_texts(recogniser.classifier):
            self._state = SecondNetworkState.PREPARING
            fitter.update_texts(recogniser.classifier, progress)
            self.fitter = fitter
            self.generation += 1
        self._state = SecondNetworkState.SERVING
        self._classifier = recogniser.classifier

    def _load(self, supervisor: Supervisor) -> SecondNetworkFitter | None:
        """Return a fitter if the encoder is there and fast enough. If it is missing, install it for the next call."""
        if time.monotonic() < self._next_load_at:
            return None
        encoder = ImageEncoder.load()
        if encoder is None:
            self._install(supervisor)
            return None
        if encoder.is_fast_enough():
            return SecondNetworkFitter(self._store, encoder, in_kiosk=True)
        if self._state is not SecondNetworkState.TOO_SLOW:
            log.warning("This machine is too slow for the second network, so the first serves alone.")
        self._state = SecondNetworkState.TOO_SLOW
        self._next_load_at = time.monotonic() + RETRY_INTERVAL
        return None

    def _install(self, supervisor: Supervisor) -> None:
        self._state = SecondNetworkState.FETCHING
        log.info("Fetching the second network (1.5 GB, only this once). Until it has arrived, the first serves alone.")
        with start_worker() as worker:
            while worker.poll() is None:
                supervisor.stopping.wait(POLL_INTERVAL)
                supervisor.raise_if_stopping()
