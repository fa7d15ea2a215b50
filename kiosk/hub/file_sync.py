"""Sends photos and models to the hub, and fetches those that other members have sent.

The change log says which files every member should have. An example or a model is merged again once its files have
arrived, and counts only from then. The hub holds a file in parts, under its path in a store's folder.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from math import ceil
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.dialects import postgresql

from kiosk.hub.change_sync import BatchedWriter
from kiosk.hub.checks import PICTURE_NAME
from kiosk.hub.connection import Hub
from kiosk.hub.merge import IS_SHARED, merge, read_chosen_versions, read_histories, signal_refresh
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.photos import SHARED_SOURCES
from kiosk.storage.schema import changes, examples, files, model_choices, products
from kiosk.storage.store import Store
from models.errors import DamagedModelError
from models.files import atomic_write, publish_folder, temp_folder
from models.pretrained import PRETRAINED_NAME
from models.versions import MANIFEST_FILE, ModelVersion

PART_SIZE = 2**21  # bytes
FIRST_PART = 0  # it is sent last, and so shows that the file is complete
RECHECK_INTERVAL = 3600.0  # seconds between checks of every file, in case the hub or this disk has lost one
MAX_STEP_TIME = 5.0  # seconds of moving photos, after which newer ones are looked for and go first
MAX_SHARED_VERSIONS = 2  # the live one and the one to go back to; `prune_models` in checks.sql keeps as many

StopCheck = Callable[[], object]  # called before each part; it may raise, to stop a transfer

_INSERT_PART = postgresql.insert(files).on_conflict_do_nothing()
_SELECT_PART = sa.select(files.c.data).where(files.c.name == sa.bindparam("name"), files.c.part == sa.bindparam("part"))


class HubFiles:
    """Uploads and downloads a store's files, and counts them."""

    def __init__(self, store: Store, hub: Hub, check_stop: StopCheck) -> None:
        self.sent = 0
        self.received = 0
        self._store = store
        self._hub = hub
        self._check_stop = check_stop

    def find_complete(self, paths: Iterable[Path]) -> set[Path]:
        """Return those of the paths for which the hub has a complete file."""
        by_name = {self._hub_name(path): path for path in paths}
        if not by_name:
            return set()
        names = sa.literal(list(by_name), postgresql.ARRAY(sa.Text))
        query = sa.select(files.c.name).where(files.c.name == sa.any_(names), files.c.part == FIRST_PART)
        with self._hub.autocommit() as hub:
            return {by_name[name] for name in hub.scalars(query)}

    def upload(self, path: Path) -> None:
        """Send a file, or those of its parts that an interrupted upload left out."""
        name = self._hub_name(path)
        with path.open("rb") as file, self._hub.autocommit() as hub:
            later_parts = range(FIRST_PART + 1, ceil(path.stat().st_size / PART_SIZE))
            at_hub: set[int] = set()
            if later_parts:
                at_hub.update(hub.scalars(sa.select(files.c.part).where(files.c.name == name)))
            for part in *later_parts, FIRST_PART:
                if part not in at_hub:
                    self._check_stop()
                    file.seek(part * PART_SIZE)
                    hub.execute(_INSERT_PART, {"name": name, "part": part, "data": file.read(PART_SIZE)})
        self.sent += 1

    def download(self, path: Path, target: Path | None = None) -> None:
        """Fetch the hub's file for a path, and write it there or to `target`."""
        name = self._hub_name(path)
        target = target or path
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target) as draft, draft.open("wb") as file, self._hub.autocommit() as hub:
            part = FIRST_PART
            while file.tell() == part * PART_SIZE:  # a short or missing part is the last
                self._check_stop()
                data = hub.scalar(_SELECT_PART, {"name": name, "part": part})
                if data is None and part == FIRST_PART:
                    raise FileNotFoundError(f"The hub no longer has {name}.")
                file.write(data or b"")
                part += 1
        self.received += 1

    def _hub_name(self, path: Path) -> str:
        return path.relative_to(self._store.folder).as_posix()


class PhotoSync:
    """Moves the photos of shared examples, and the pictures of tiles, to whichever side lacks them."""

    def __init__(self, store: Store, hub: Hub, check_stop: StopCheck = lambda: None) -> None:
        self.files = HubFiles(store, hub, check_stop)
        self._store = store
        self._start_over()

    def _start_over(self) -> None:
        self._started = time.monotonic()
        self._last_change_id = 0
        self._pending: dict[Path, None] = {}  # an ordered set, newest last, of files not known to be on both sides
        self._unmerged: dict[Path, str] = {}  # the id of each example that waits for its photo

    def step(self) -> bool:
        """Move photos for a few seconds. Return whether there is more to do at once."""
        if time.monotonic() - self._started > RECHECK_INTERVAL:
            self._start_over()
        self._read_new_changes()
        received_before = self.files.received
        try:
            return self._transfer()
        finally:
            arrived = [self._unmerged.pop(path) for path in self._unmerged.keys() - self._pending.keys()]
            if arrived or self.files.received > received_before:
                self._merge_examples(arrived)

    def _read_new_changes(self) -> None:
        """Note the files that the changes since the last call concern."""
        paths = self._store.paths
        with self._store.database.read() as connection:
            shared_ids = set()
            for example_id, history in read_histories(connection, examples, self._changed_keys(connection, examples)):
                example = history[-1].after
                if example and example["source"] in SHARED_SOURCES:
                    shared_ids.add(example_id)
                    self._pending[paths.example_photo(example_id)] = None
            if shared_ids:
                for example_id in shared_ids.difference(connection.scalars(sa.select(examples.c.id))):
                    self._unmerged[paths.example_photo(example_id)] = example_id

            if self._changed_keys(connection, products):
                for name in connection.scalars(sa.select(products.c.picture).distinct()):
                    if re.fullmatch(PICTURE_NAME, name):
                        self._pending[paths.picture(name)] = None
            self._last_change_id = connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0

    def _changed_keys(self, connection: sa.Connection, table: sa.Table) -> set[str]:
        is_new = changes.c.id > self._last_change_id
        return set(
            connection.scalars(sa.select(changes.c.key).where(changes.c.subject == table.name, is_new, IS_SHARED))
        )

    def _transfer(self) -> bool:
        """Move pending files, the newest first. Return whether the time ran out."""
        at_hub = self.files.find_complete(self._pending)
        deadline = time.monotonic() + MAX_STEP_TIME
        for path in list(reversed(self._pending)):
            is_here = path.exists()
            is_at_hub = path in at_hub
            if not is_here and not is_at_hub:
                continue  # the scale that has it is yet to send it
            if is_here != is_at_hub:
                if time.monotonic() > deadline:
                    return True
                with suppress(FileNotFoundError):  # staff have removed it meanwhile
                    if is_here:
                        self.files.upload(path)
                    else:
                        self.files.download(path)
            del self._pending[path]
        return False

    def _merge_examples(self, example_ids: list[str]) -> None:
        """Merge examples whose photos have arrived. With none, only signal a refresh, for a picture that has."""
        writer = BatchedWriter(self._store)
        done = 0
        while True:
            batch = example_ids[done : done + writer.size]
            with writer.write() as connection:
                _merge_and_signal(connection, self._store, examples, batch)
            done += len(batch)
            if done == len(example_ids):
                return


class ModelSync:
    """Moves the live model version, and the one before it, to whichever side lacks them."""

    def __init__(self, store: Store, hub: Hub, check_stop: StopCheck = lambda: None) -> None:
        self.files = HubFiles(store, hub, check_stop)
        self._store = store
        self._hub = hub
        self._synced_versions: list[str] = []
        self._synced_at = 0.0

    def step(self) -> bool:
        """Move the versions. Return False, as nothing is left to do at once."""
        with self._store.database.read() as connection:
            latest_first = list(dict.fromkeys(reversed(read_chosen_versions(connection))))
        is_recheck_due = time.monotonic() - self._synced_at > RECHECK_INTERVAL
        if not latest_first or (latest_first == self._synced_versions and not is_recheck_due):
            return False

        try:
            lock = FileLock(self._store.paths.models_lock).acquire(blocking=False)
        except Timeout:
            return False  # another program on this store is moving them
        trained = [name for name in latest_first[:MAX_SHARED_VERSIONS] if name != PRETRAINED_NAME]
        with lock:
            are_synced = [self._sync_version(name) for name in trained]
        if all(are_synced):
            with self._hub.autocommit() as hub:
                hub.execute(sa.select(sa.func.prune_models()))
            self._synced_versions = latest_first
            self._synced_at = time.monotonic()
        return False

    def _sync_version(self, name: str) -> bool:
        """Move one version if a side lacks it. Return False if neither has it yet."""
        folder = self._store.paths.model_version(name)
        is_here = folder.exists()
        is_at_hub = bool(self.files.find_complete([folder / MANIFEST_FILE]))
        if not is_here and not is_at_hub:
            return False
        if not is_at_hub:
            self._upload_version(folder)
        elif not is_here:
            self._download_version(folder)
        if name not in read_model_choices(self._store):
            with self._store.database.write() as connection:
                _merge_and_signal(connection, self._store, model_choices, [name])
        return True

    def _upload_version(self, folder: Path) -> None:
        for file_name in ModelVersion.open(folder).verify().checksums:
            self.files.upload(folder / file_name)
        self.files.upload(folder / MANIFEST_FILE)  # last, as it shows that the version is complete

    def _download_version(self, folder: Path) -> None:
        from kiosk.retraining.versions import prune_versions

        with temp_folder(folder.parent) as draft:
            try:
                self.files.download(folder / MANIFEST_FILE, draft / MANIFEST_FILE)
                version = ModelVersion.open(draft)
                for file_name in version.checksums:
                    self.files.download(folder / file_name, draft / file_name)
                version.verify()
            except (DamagedModelError, FileNotFoundError):
                with self._hub.autocommit() as hub:  # a scale that has it undamaged then sends it again
                    hub.execute(sa.select(sa.func.discard_damaged_model(sa.cast(folder.name, sa.Text))))
                raise
            publish_folder(draft, folder)
        prune_versions(self._store, folder.name)


def _merge_and_signal(connection: sa.Connection, store: Store, table: sa.Table, keys: Collection[str]) -> None:
    merge(connection, store, {(table.name, key) for key in keys})
    signal_refresh(connection, store, table)
