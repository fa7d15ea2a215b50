"""How a store's training stands, for any process that asks."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from kiosk.errors import Message, UserError, explain, say
from kiosk.files import replacing
from kiosk.storage.store import Store
from training.progress import Status, Step, Watch

INTERVAL = 1.0


@dataclass(frozen=True)
class Activity:
    """A status without a running process is that of a training which was stopped, and can go on."""

    is_running: bool = False
    status: Status | None = None
    failure: str = ""


@dataclass(frozen=True)
class _Failure:
    template: str
    values: dict[str, object]


_STORED = TypeAdapter[Status | _Failure](Status | _Failure)


class Halted(UserError):
    pass


def describe(status: Status) -> Message:
    step = {
        Step.READING: say("Reading the photos"),
        Step.LOOKING: say("Looking at the photos"),
        Step.TRAINING: say("Training"),
        Step.COMPARING: say("Testing"),
        Step.HEADS: say("Learning mixed loads, ingredients and photo search"),
        Step.EXPORTING: say("Saving the model"),
    }[status.step]
    if status.seconds_left is None:
        return step
    minutes = max(1, round(status.seconds_left / 60))
    return say(
        "{step}: {share} done, about {minutes} min left", step=step, share=f"{status.share:.0%}", minutes=minutes
    )


def can_train() -> bool:
    return all(map(find_spec, ("torch", "timm")))


def work_folder(store: Store) -> Path:
    return store.folder / "cache" / "training"


def read_activity(store: Store) -> Activity:
    try:
        with _lock(store).acquire(blocking=False):
            is_running = False
    except Timeout:
        is_running = True
    try:
        stored = _STORED.validate_json(_file(store).read_bytes())
        if isinstance(stored, _Failure):
            return Activity(is_running, failure=say(stored.template, **stored.values))
        describe(stored)  # fails on a time that is not a number
    except (OSError, ValueError, LookupError, AttributeError, TypeError, OverflowError):
        return Activity(is_running)  # the file is missing or damaged, and the next training writes it anew
    return Activity(is_running, stored)


def ask_to_stop(store: Store) -> None:
    _file(store).parent.mkdir(exist_ok=True)
    _file(store).with_suffix(".stop").touch()


@contextmanager
def announced(store: Store, watch: Watch) -> Iterator[Watch]:
    """Holds the store's one training, and tells the staff screens of it."""
    stop, told_at = _file(store).with_suffix(".stop"), 0.0

    def tell(status: Status) -> None:
        nonlocal told_at
        watch(status)
        if time.monotonic() - told_at > INTERVAL:
            if stop.exists():
                raise Halted("Staff stopped the training. The next one goes on from here.")
            _write(store, asdict(status))
            told_at = time.monotonic()

    try:
        held = _lock(store).acquire(timeout=1)  # someone may be asking just now
    except Timeout:
        raise UserError(say("A training is already running.")) from None
    with held:
        stop.unlink(missing_ok=True)
        try:
            yield tell
        except Halted:
            raise
        except Exception as error:
            text = explain(error)
            message = text if isinstance(text, Message) else say("{cause}", cause=text)
            with suppress(OSError):  # the disk may be full
                _write(store, {"template": message.template, "values": message.values})
            raise
        _file(store).unlink(missing_ok=True)


def _lock(store: Store) -> FileLock:
    return FileLock(store.folder / "training.lock")


def _file(store: Store) -> Path:
    return store.folder / "cache" / "training.json"


def _write(store: Store, value: object) -> None:
    _file(store).parent.mkdir(exist_ok=True)
    with replacing(_file(store)) as draft:
        draft.write_text(json.dumps(value, default=str))
