"""Files at the hub, by their path in a store's folder. A large one goes in parts, and a cut upload goes on."""

from collections.abc import Callable, Iterable
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from kiosk.files import replacing
from kiosk.storage.hub.connection import Hub
from kiosk.storage.schema import files
from kiosk.storage.store import Store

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
        with self._hub.each_at_once() as hub:
            return {
                names[each] for each in hub.scalars(sa.select(files.c.name).where(_among(names), files.c.part == FIRST))
            }

    def send(self, path: Path) -> None:
        name = _name(self._store, path)
        with path.open("rb") as file, self._hub.each_at_once() as hub:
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
        with replacing(to) as draft, draft.open("wb") as file, self._hub.each_at_once() as hub:
            part = FIRST
            while file.tell() == part * PART:
                self._pause()
                if (data := hub.scalar(_PART, {"name": name, "part": part})) is None and part == FIRST:
                    raise FileNotFoundError(f"The hub no longer has {name}.")
                file.write(data or b"")
                part += 1
        self.received += 1

    def prune_models(self) -> None:
        with self._hub.each_at_once() as hub:
            hub.execute(sa.select(sa.func.prune_models()))

    def discard_damaged_model(self, version: str) -> None:
        with self._hub.each_at_once() as hub:
            hub.execute(sa.select(sa.func.discard_damaged_model(sa.cast(version, sa.Text))))


def _name(store: Store, path: Path) -> str:
    return path.relative_to(store.folder).as_posix()


def _among(names: Iterable[str]) -> sa.ColumnElement[bool]:
    return files.c.name == sa.any_(sa.literal(list(names), postgresql.ARRAY(sa.Text)))
