"""Lets other processes follow and stop a store's training, through three files.

The training holds a lock while it runs. It writes its progress, or why it failed, to a status file, which it deletes
when it succeeds. It stops when a stop file appears. Its copies of the photos are deleted once it has ended, so that
a photo which staff forget does not stay on the disk.
"""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from kiosk.errors import UserError, describe_error
from kiosk.messages import LazyString, _, ngettext
from kiosk.storage.store import Store
from models.files import write_file
from training.progress import ProgressCallback, TrainPhase, TrainProgress

WRITE_INTERVAL = 1.0  # seconds
LOCK_TIMEOUT = 1.0  # seconds; a process that reads the status holds the lock for a moment

_PHASE_TEXTS = {
    TrainPhase.READING: _("Reading the photos"),
    TrainPhase.EMBEDDING: _("Analysing the photos"),
    TrainPhase.TRAINING: _("Training"),
    TrainPhase.EVALUATING: _("Testing"),
    TrainPhase.HEADS: _("Learning mixed loads, ingredients and photo search"),
    TrainPhase.EXPORTING: _("Saving the model"),
}


@dataclass(frozen=True)
class TrainingStatus:
    """The state of a store's training. If it has progress but is not running, it was interrupted and can resume."""

    is_running: bool = False
    progress: TrainProgress | None = None
    failure: str = ""


@dataclass(frozen=True)
class _StoredFailure:
    """A failure's message as the status file holds it, so that it can be translated later."""

    template: str
    values: dict[str, object]


_STATUS_FILE_CONTENT = TypeAdapter[TrainProgress | _StoredFailure](TrainProgress | _StoredFailure)


class TrainingStopped(UserError):
    """Staff asked the training to stop."""


def can_train() -> bool:
    """Return whether the packages of the `train` extra are installed."""
    return all(find_spec(package) for package in ("torch", "timm"))


def describe_progress(progress: TrainProgress) -> LazyString:
    """Return a line such as "Training: 40% done, about 3 minutes left"."""
    phase = _PHASE_TEXTS[progress.step]
    if progress.seconds_left is None:
        return phase
    minutes = max(1, round(progress.seconds_left / 60))
    share = f"{progress.share:.0%}"
    return ngettext(
        "{phase}: {share} done, about {count} minute left",
        "{phase}: {share} done, about {count} minutes left",
        minutes,
        phase=phase,
        share=share,
    )


def read_status(store: Store) -> TrainingStatus:
    """Return the state of the store's training."""
    is_running = _is_running(store)
    try:
        stored = _STATUS_FILE_CONTENT.validate_json(store.paths.training_status.read_bytes())
        if isinstance(stored, _StoredFailure):
            return TrainingStatus(is_running, failure=_(stored.template, **stored.values))
        describe_progress(stored)  # fails on a time that is not a number
    except (OSError, ValueError, LookupError, AttributeError, TypeError, OverflowError):
        return TrainingStatus(is_running)  # the file is missing or damaged, and the next training writes it again
    return TrainingStatus(is_running, stored)


def request_stop(store: Store) -> None:
    """Ask the running training to stop. It does so at its next report of progress."""
    store.paths.training_stop.parent.mkdir(exist_ok=True)
    store.paths.training_stop.touch()


@contextmanager
def track_training(store: Store, on_progress: ProgressCallback) -> Iterator[ProgressCallback]:
    """Take the store's training lock, and yield the callback to which the training reports its progress.

    That callback calls `on_progress`, writes the status file, and raises TrainingStopped if a stop was requested.
    """
    written_at = 0.0

    def report_progress(progress: TrainProgress) -> None:
        nonlocal written_at
        on_progress(progress)
        if time.monotonic() - written_at > WRITE_INTERVAL:
            if store.paths.training_stop.exists():
                raise TrainingStopped("Staff stopped the training. The next one will resume from here.")
            _write_status(store, progress)
            written_at = time.monotonic()

    try:
        lock = FileLock(store.paths.training_lock).acquire(timeout=LOCK_TIMEOUT)
    except Timeout:
        raise UserError(_("A training is already running.")) from None
    with lock:
        store.paths.training_stop.unlink(missing_ok=True)
        try:
            yield report_progress
        except TrainingStopped:
            raise
        except Exception as error:
            with suppress(OSError):  # the disk may be full
                _write_status(store, _to_stored_failure(error))
            raise
        finally:
            shutil.rmtree(photo_copies_folder(store), ignore_errors=True)
        store.paths.training_status.unlink(missing_ok=True)


def photo_copies_folder(store: Store) -> Path:
    """Return the folder of a running training's copies of the photos. A training that resumes copies them again."""
    return store.paths.training_work / "photos"


def delete_abandoned_photo_copies(store: Store) -> None:
    """Delete the copies of the photos that a killed training has left behind."""
    folder = photo_copies_folder(store)
    if folder.exists():
        with suppress(Timeout), FileLock(store.paths.training_lock).acquire(blocking=False):
            shutil.rmtree(folder, ignore_errors=True)


def _is_running(store: Store) -> bool:
    try:
        with FileLock(store.paths.training_lock).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _to_stored_failure(error: Exception) -> _StoredFailure:
    text = describe_error(error)
    if isinstance(text, LazyString):
        return _StoredFailure(text.template, text.values)
    return _StoredFailure("{cause}", {"cause": text})


def _write_status(store: Store, content: TrainProgress | _StoredFailure) -> None:
    write_file(store.paths.training_status, json.dumps(asdict(content), default=str).encode())
