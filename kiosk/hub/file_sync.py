"""Files at the hub, by their path in a store's folder. A large one goes in parts, and a cut upload goes on."""

import re
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.dialects import postgresql

from kiosk.hub.change_sync import Batches
from kiosk.hub.connection import Hub
from kiosk.hub.merge import SHARED, chosen_versions, histories, merge, signal_refresh
from kiosk.storage.model_choices import models_folder, read_model_choices
from kiosk.storage.photos import SHARED_SOURCES, example_photo, picture_file
from kiosk.storage.schema import changes, examples, files, model_choices, products
from kiosk.storage.store import Store
from models.errors import DamagedModelError
from models.files import atomic_write, publish_folder, temp_folder
from models.pretrained import PRETRAINED_NAME as PRETRAINED
from models.versions import MANIFEST_FILE, ModelVersion

PART = 2**21  # bytes
FIRST = 0  # it is sent last, and so says that the file is whole

Pause = Callable[[], object]  # called before each part; it may raise, to stop

_ADD = postgresql.insert(files).on_conflict_do_nothing()
_PART = sa.select(files.c.data).where(files.c.name == sa.bindparam("name"), files.c.part == sa.bindparam("part"))


class HubFiles:
    def __init__(self, store: Store, hub: Hub, pause: Pause) -> None:
        self.sent = self.received = 0
        self._store, self._hub, self._pause = store, hub, pause

    def whole(self, paths: Iterable[Path]) -> set[Path]:
        if not (names := {_name(self._store, path): path for path in paths}):
            return set()
        with self._hub.autocommit() as hub:
            return {
                names[each] for each in hub.scalars(sa.select(files.c.name).where(_among(names), files.c.part == FIRST))
            }

    def send(self, path: Path) -> None:
        name = _name(self._store, path)
        with path.open("rb") as file, self._hub.autocommit() as hub:
            later = range(1, -(-path.stat().st_size // PART))
            there = set(hub.scalars(sa.select(files.c.part).where(files.c.name == name))) if later else set()
            for part in (each for each in (*later, FIRST) if each not in there):
                self._pause()
                file.seek(part * PART)
                hub.execute(_ADD, {"name": name, "part": part, "data": file.read(PART)})
        self.sent += 1

    def fetch(self, path: Path, to: Path | None = None) -> None:
        name, to = _name(self._store, path), to or path
        to.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(to) as draft, draft.open("wb") as file, self._hub.autocommit() as hub:
            part = FIRST
            while file.tell() == part * PART:
                self._pause()
                if (data := hub.scalar(_PART, {"name": name, "part": part})) is None and part == FIRST:
                    raise FileNotFoundError(f"The hub no longer has {name}.")
                file.write(data or b"")
                part += 1
        self.received += 1

    def prune_models(self) -> None:
        with self._hub.autocommit() as hub:
            hub.execute(sa.select(sa.func.prune_models()))

    def discard_damaged_model(self, version: str) -> None:
        with self._hub.autocommit() as hub:
            hub.execute(sa.select(sa.func.discard_damaged_model(sa.cast(version, sa.Text))))


def _name(store: Store, path: Path) -> str:
    return path.relative_to(store.folder).as_posix()


def _among(names: Iterable[str]) -> sa.ColumnElement[bool]:
    return files.c.name == sa.any_(sa.literal(list(names), postgresql.ARRAY(sa.Text)))


# JOINED from kiosk/storage/hub/shared_files.py:
# Which files a store's log says that every scale should have, and putting them to use when they have come.


_PICTURE = re.compile(r"[0-9a-f]{64}\.jpg")


@dataclass(frozen=True)
class SharedPhotos:
    last_change: int
    photos: set[Path]
    waiting: set[str]  # examples that do not count yet, for want of their photo


def shared_photos(store: Store, after_change: int) -> SharedPhotos:
    """Those that later changes concern."""
    with store.database.read() as connection:

        def keys(table: sa.Table) -> set[str]:
            query = sa.select(changes.c.key).where(changes.c.subject == table.name, changes.c.id > after_change, SHARED)
            return set(connection.scalars(query))

        last = {key: history[-1].after for key, history in histories(connection, examples, keys(examples))}
        taught = {key for key, row in last.items() if row and row["source"] in SHARED_SOURCES}
        waiting = taught and taught.difference(connection.scalars(sa.select(examples.c.id)))
        pictures = connection.scalars(sa.select(products.c.picture).distinct()).all() if keys(products) else []
        photos = {picture_file(store, each) for each in pictures if _PICTURE.fullmatch(each)}
        return SharedPhotos(
            connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0,
            photos | {example_photo(store, key) for key in taught},
            waiting,
        )


def shared_versions(store: Store) -> list[str]:
    """The latest first."""
    with store.database.read() as connection:
        return list(dict.fromkeys(reversed(chosen_versions(connection))))


def use_photos(store: Store, example_ids: Collection[str]) -> None:
    batches = Batches(store)
    left = list(example_ids)
    while True:
        keys = left[: batches.size]
        with batches.write() as connection:
            _use(connection, store, examples, keys)
        del left[: len(keys)]
        if not left:
            return


def use_model(store: Store, version: str) -> None:
    if version not in read_model_choices(store):
        with store.database.write() as connection:
            _use(connection, store, model_choices, [version])


def _use(connection: sa.Connection, store: Store, table: sa.Table, keys: Collection[str]) -> None:
    merge(connection, store, {(table.name, key) for key in keys})
    signal_refresh(connection, store, table)


# JOINED from kiosk/chain/photos.py:
# Carries examples' photos and tiles' pictures to the hub and from it.


RECHECK = 3600.0  # seconds between looks at every file, in case the hub or this disk has lost one
TURN = 5.0  # seconds of carrying, after which newer photos go first


class PhotoSync:
    def __init__(self, store: Store, hub: Hub, pause: Pause = lambda: None) -> None:
        self.files = HubFiles(store, hub, pause)
        self._store = store
        self._seen_change, self._started = 0, time.monotonic()
        self._unsettled: dict[Path, None] = {}  # not known to be at both ends; the newest last
        self._waiting: dict[Path, str] = {}

    def step(self) -> bool:
        """Returns whether there is more to do at once."""
        if time.monotonic() - self._started > RECHECK:
            self._seen_change, self._started, self._unsettled, self._waiting = 0, time.monotonic(), {}, {}
        shared = shared_photos(self._store, self._seen_change)
        self._unsettled |= dict.fromkeys(shared.photos)
        self._waiting |= {example_photo(self._store, key): key for key in shared.waiting}
        self._seen_change, received = shared.last_change, self.files.received
        try:
            return self._carry()
        finally:
            arrived = [self._waiting.pop(path) for path in self._waiting.keys() - self._unsettled.keys()]
            if arrived or received != self.files.received:
                use_photos(self._store, arrived)

    def _carry(self) -> bool:
        there, deadline = self.files.whole(self._unsettled), time.monotonic() + TURN
        for path in list(reversed(self._unsettled)):
            if (is_here := path.exists()) != (path in there):
                if time.monotonic() > deadline:
                    return True
                with suppress(FileNotFoundError):  # it was forgotten meanwhile
                    (self.files.send if is_here else self.files.fetch)(path)
            elif not is_here:
                continue  # the scale that has it is yet to send it
            del self._unsettled[path]
        return False


# JOINED from kiosk/chain/versions.py:
# Carries the live model version, and the one to go back to, to the hub and from it.


MAX_SHARED_VERSIONS = 2  # versions; `prune_models` in the hub's checks.sql keeps as many


class ModelSync:
    def __init__(self, store: Store, hub: Hub, pause: Pause = lambda: None) -> None:
        self.files = HubFiles(store, hub, pause)
        self._store = store
        self._settled: tuple[list[str], float] = [], 0

    def step(self) -> bool:
        """Returns whether there is more to do at once."""
        state = shared_versions(self._store), time.monotonic() // RECHECK
        if state != self._settled and (versions := state[0]):
            folders = [models_folder(self._store) / name for name in versions[:MAX_SHARED_VERSIONS]]
            try:
                lock = FileLock(self._store.folder / "models.lock").acquire(blocking=False)
            except Timeout:
                return False  # another program on this store is carrying them
            with lock:
                awaited = [each for each in folders if each.name != PRETRAINED and not self._carry(each)]
            if not awaited:
                self.files.prune_models()
                self._settled = state
        return False

    def _carry(self, folder: Path) -> bool:
        """Returns whether it is at both ends. The manifest goes last, and says that all files are there."""
        if not self.files.whole([folder / MANIFEST_FILE]):
            if not folder.exists():
                return False
            for name in *ModelVersion.open(folder).verify().checksums, MANIFEST_FILE:
                self.files.send(folder / name)
        elif not folder.exists():
            self._fetch(folder)
        use_model(self._store, folder.name)
        return True

    def _fetch(self, folder: Path) -> None:
        from kiosk.retraining.versions import prune_versions

        with temp_folder(folder.parent) as draft:
            try:
                self.files.fetch(folder / MANIFEST_FILE, draft / MANIFEST_FILE)
                for name in (version := ModelVersion.open(draft)).checksums:
                    self.files.fetch(folder / name, draft / name)
                version.verify()
            except (DamagedModelError, FileNotFoundError):
                self.files.discard_damaged_model(folder.name)  # a scale that has it whole then sends it again
                raise
            publish_folder(draft, folder)
        prune_versions(self._store, folder.name)
