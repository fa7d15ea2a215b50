"""Imports what the till exports into a folder. The files are only read, as the folder is the till's."""

import logging
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kiosk.catalog.sheets import is_sheet
from kiosk.errors import UserError
from kiosk.office.price_lists import PriceListDesk
from kiosk.storage.alerts import Alarm, AlertKind, close_alerts, open_alerts, raise_alert
from kiosk.storage.database import StorageError
from kiosk.storage.imports import mark_tried, tried_files
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

INTERVAL = 3.0  # a file must stay the same for this long, as half of "12.99" is a price too
AUTHOR = "watched folder"


class WatchedFolder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._desk = PriceListDesk(store, lambda: AUTHOR)
        self._lock = FileLock(store.folder / "import.lock")  # a kiosk and an office may both watch
        self._seen: dict[str, str] = {}
        self._lost = Alarm(store, AlertKind.FOLDER_LOST)

    def look_unless_locked(self) -> None:
        with suppress(Timeout), self._lock.acquire(blocking=False):
            self.look()

    def look(self) -> None:
        choices = self._desk.choices
        if not choices.folder:
            self._note_lost(None)
            return
        folder = self._store.folder / Path(choices.folder).expanduser()
        try:
            states = {file: file.stat() for file in folder.iterdir() if is_sheet(file)}
        except OSError:
            self._note_lost(folder)
            return
        self._note_lost(None)
        oldest_first = sorted(states, key=lambda file: (states[file].st_mtime, file))
        stamps = {str(file): f"{states[file].st_size} {states[file].st_mtime_ns}" for file in oldest_first}
        seen, self._seen, tried = self._seen, stamps, tried_files(self._store)
        if str(folder) not in tried:  # of what lay there before, only the newest may be today's
            old = dict(list(stamps.items())[:-1]) | {str(folder): ""}
            mark_tried(self._store, old)
            tried |= old
        for name, stamp in stamps.items():
            if tried.get(name) != stamp:
                if seen.get(name) != stamp:
                    return  # the later ones wait too, to keep the order
                self._import(Path(name), choices.replace)
                mark_tried(self._store, {name: stamp})

    def _import(self, file: Path, replace_all: bool) -> None:
        try:
            price_list = self._desk.read(file)
            if price_list.ignored_columns and not price_list.has_prices:  # nobody is there to see that prices stay
                raise UserError(f"{file} has no known price column, but has: {', '.join(price_list.ignored_columns)}")
            changes = self._desk.apply(price_list, replace_all)
        except StorageError:
            raise  # not the file's fault, so it is tried again
        except (UserError, OSError) as error:
            log.warning("%s", error)
            raise_alert(self._store, AlertKind.IMPORT_REFUSED, str(file))
        else:
            log.info("%s: %d added, %d changed", file, len(changes.added), len(changes.changed))
            # Another file may hold other products, and does not make up for the refused one.
            refused = [each.detail for each in open_alerts(self._store) if each.kind is AlertKind.IMPORT_REFUSED]
            if replace_all or str(file) in refused:
                close_alerts(self._store, AlertKind.IMPORT_REFUSED, AUTHOR)

    def _note_lost(self, folder: Path | None) -> None:
        if self._lost.set(str(folder) if folder else None) and folder:
            log.warning("The watched folder %s cannot be read.", folder)
