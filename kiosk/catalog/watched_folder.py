"""Imports what the till exports into a folder. The files are only read, as the folder is the till's.

A till's clock may be wrong, and other programs touch files. So a list is new if its content is, and lists are imported
in the order in which they were seen to arrive. File times only order those that arrived between two looks.
"""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from kiosk.catalog.import_alerts import raise_held_rows
from kiosk.catalog.lists.price_list import ImportOptions
from kiosk.catalog.lists.sheets import has_sheet_suffix, read_sheet_bytes
from kiosk.errors import UserError, describe_error
from kiosk.files import is_sales_sheet, readable_path
from kiosk.office.price_lists import PriceListDesk
from kiosk.settings.schema import PriceListSettings
from kiosk.storage import imports
from kiosk.storage.alerts import AlertKind, LatchedAlert, close_alerts, raise_alert, read_open_alerts
from kiosk.storage.database import StorageError
from kiosk.storage.imports import FileFingerprint, path_key
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

POLL_INTERVAL = 3.0  # a file must stay the same for this long, as half of "12.99" is a price too
MAX_READ_ATTEMPTS = 5  # then an unreadable file raises an alert, and later lists stop waiting for it
REREAD_EVERY = 100  # looks; on a share whose clock stands still, only the content shows a change
AUTHOR = "watched folder"


@dataclass(frozen=True)
class _Seen:
    """A file at one look."""

    stamp: FileFingerprint  # without a digest if the file could not be read
    changed: int  # its ctime, which the disk sets and the till cannot
    is_sales: bool = False


class WatchedFolder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._desk = PriceListDesk(store, lambda: AUTHOR)
        self._lock = FileLock(store.folder / "import.lock")  # a kiosk and an office may both watch
        self._lost = LatchedAlert(store, AlertKind.FOLDER_LOST)
        self._looks = 0
        self._failed_scans = 0
        self._seen: dict[Path, _Seen] = {}
        self._queue: list[Path] = []  # the new lists, in their order of arrival
        self._failed_reads = Counter[Path]()

    def poll_unless_locked(self) -> None:
        with suppress(Timeout), self._lock.acquire(blocking=False):
            self.poll()

    def poll(self) -> None:
        choices = self._desk.choices
        folder = self._desk.watched_folder(choices)
        try:
            seen = self._scan(folder) if folder else {}
        except OSError:
            self._failed_scans += 1
            if self._failed_scans > 1 and self._lost.set(str(folder)):
                log.warning("The watched folder %s cannot be read.", folder)
            return
        self._failed_scans = 0
        self._lost.set(None)
        if not folder:
            return
        self._close_alerts_of_removed(seen)
        before = self._seen
        self._update_queue(seen, self._new_lists(folder, seen))
        self._seen = seen
        self._import_queue(before, choices)

    def _scan(self, folder: Path) -> dict[Path, _Seen]:
        self._looks += 1
        seen = {}
        for file in filter(has_sheet_suffix, folder.iterdir()):
            with suppress(FileNotFoundError):  # the till removed it just now
                if file.is_file():
                    seen[file] = self._examine(file)
        return seen

    def _examine(self, file: Path) -> _Seen:
        """Read the file, unless it looks as it did the last time."""
        status = file.stat()
        unread = _Seen(FileFingerprint(status.st_size, status.st_mtime_ns), status.st_ctime_ns)
        last = self._seen.get(file, unread)
        looks_alike = _looks_alike(last.stamp, unread.stamp) and last.changed == unread.changed
        if looks_alike and last.stamp.digest and self._looks % REREAD_EVERY:
            return last
        try:
            digest = imports.content_digest(read_sheet_bytes(file))
            return _Seen(replace(unread.stamp, digest=digest), unread.changed, is_sales_sheet(file))
        except OSError:
            return unread

    def _new_lists(self, folder: Path, seen: dict[Path, _Seen]) -> list[Path]:
        """Return the files that are to be imported, oldest first, and mark the others as tried."""
        tried = imports.read_tried_files(self._store, folder)
        present = {path_key(file): state.stamp for file, state in seen.items()}
        # What a name held before it was removed or rewritten may turn up under another name.
        moved = {stamp for key, stamp in tried.items() if stamp.digest and present.get(key) != stamp}
        new = []
        passed_over = {}
        for file, state in seen.items():
            earlier = tried.get(path_key(file))
            if earlier and _is_unchanged(earlier, state.stamp):
                if state.stamp.digest and not earlier.may_retry and state.stamp != earlier:
                    passed_over[path_key(file)] = state.stamp
            elif state.stamp in moved or self._is_export(file, state):
                passed_over[path_key(file)] = state.stamp
            else:
                new.append(file)
        new = self._oldest_first(new, seen, tried)
        is_first_look = imports.is_new_folder(self._store, folder)
        if is_first_look:  # of what lay there before, only the newest may be today's
            passed_over |= {path_key(file): seen[file].stamp for file in new[:-1]}
            new = new[-1:]
        imports.mark_tried(self._store, passed_over)
        if is_first_look:
            imports.mark_folder_seen(self._store, folder)
        return new

    def _is_export(self, file: Path, state: _Seen) -> bool:
        """Whether Greengrocer wrote the file. It holds the prices of its day, and is not the till's."""
        return state.is_sales or imports.is_own_export(self._store, file, state.stamp.digest)

    def _oldest_first(
        self, files: list[Path], seen: dict[Path, _Seen], tried: dict[str, FileFingerprint]
    ) -> list[Path]:
        """Sort by the files' own times, unless one is in the future or before that of a list which came earlier."""
        now = self._store.now().timestamp() * 10**9
        earliest = max((stamp.modified for stamp in tried.values() if stamp.modified <= now), default=0)
        if all(earliest <= seen[file].stamp.modified <= now for file in files):
            return sorted(files, key=lambda file: (seen[file].stamp.modified, seen[file].changed, file))
        return sorted(files, key=lambda file: (seen[file].changed, seen[file].stamp.modified, file))

    def _update_queue(self, seen: dict[Path, _Seen], new: list[Path]) -> None:
        """A list keeps its place while it waits, unless it is rewritten."""
        waiting = [file for file in self._queue if file in new and not self._was_rewritten(file, seen[file])]
        for file, failures in self._failed_reads.items():
            if failures >= MAX_READ_ATTEMPTS and file in seen and seen[file].stamp.digest:
                self._close_alert(file)  # it can be read again
        self._queue = waiting + [file for file in new if file not in waiting]
        self._failed_reads = Counter({file: self._failed_reads[file] for file in waiting})

    def _was_rewritten(self, file: Path, state: _Seen) -> bool:
        digests = {self._seen[file].stamp.digest, state.stamp.digest}
        return len(digests - {""}) > 1

    def _import_queue(self, before: dict[Path, _Seen], choices: PriceListSettings) -> None:
        unreadable: list[Path] = []
        for file in self._queue:
            stamp = self._seen[file].stamp
            try:
                data = read_sheet_bytes(file)
            except FileNotFoundError:
                return
            except OSError as error:
                if not self._is_lasting(file, error):
                    return  # the later ones wait too, to keep the order
                unreadable.append(file)
                continue
            del self._failed_reads[file]
            if file not in before or before[file].stamp != stamp or imports.content_digest(data) != stamp.digest:
                return  # it is still being written
            if self._import(file, data, choices):
                self._mark_imported(file, overtaken=unreadable)
            else:
                imports.mark_tried(self._store, {path_key(file): replace(stamp, may_retry=True)})

    def _is_lasting(self, file: Path, error: OSError) -> bool:
        """Count a failed read, and raise the file's alert once there have been too many."""
        if self._failed_reads[file] + 1 == MAX_READ_ATTEMPTS:
            log.warning("%s", describe_error(error))
            self._raise_alert(file)
        self._failed_reads[file] += 1
        return self._failed_reads[file] >= MAX_READ_ATTEMPTS

    def _import(self, file: Path, data: bytes, choices: PriceListSettings) -> bool:
        """Import a list's good rows, and raise an alert for the rest. Return whether it was imported."""
        try:
            price_list = self._desk.read(file, data=data)
            options = ImportOptions(choices.replace, skips_bad_rows=True)
            changes = self._desk.apply(price_list, options, refuses_mostly_bad=True)
        except (StorageError, OSError):
            raise  # not the file's fault, so it is tried again
        except Exception as error:  # whatever is in one file, the next must be imported
            log.warning("%s", error, exc_info=not isinstance(error, UserError))
            self._raise_alert(file)
            return False
        log.info("%s: %d added, %d changed", price_list.path, len(changes.added), len(changes.changed))
        if changes.problems:
            raise_held_rows(self._store, price_list, changes)
        return True

    def _mark_imported(self, file: Path, overtaken: list[Path]) -> None:
        """Earlier lists that were refused or unreadable now hold older prices, so they are not tried again."""
        tried = imports.read_tried_files(self._store, file.parent)
        stamps = {key: replace(stamp, may_retry=False) for key, stamp in tried.items() if stamp.may_retry}
        stamps |= {path_key(path): self._seen[path].stamp for path in (*overtaken, file)}
        imports.mark_tried(self._store, stamps)

    def _raise_alert(self, file: Path) -> None:
        self._close_alert(file)
        shown = readable_path(file, self._store.settings.store.code_page)
        raise_alert(self._store, AlertKind.IMPORT_REFUSED, str(shown), path_key(file))

    def _close_alert(self, file: Path) -> None:
        subject = self._alerts().get(path_key(file))
        if subject is not None:
            close_alerts(self._store, AlertKind.IMPORT_REFUSED, AUTHOR, subject)

    def _close_alerts_of_removed(self, seen: dict[Path, _Seen]) -> None:
        present = set(map(path_key, seen))
        for key, subject in self._alerts().items():
            if key not in present:
                close_alerts(self._store, AlertKind.IMPORT_REFUSED, AUTHOR, subject)

    def _alerts(self) -> dict[str, str]:
        """Return the subjects of the open alerts, by their files. One that release 0.4.0 raised has none."""
        refusals = (alert for alert in read_open_alerts(self._store) if alert.kind is AlertKind.IMPORT_REFUSED)
        return {alert.subject or alert.detail: alert.subject for alert in refusals}


def _looks_alike(one: FileFingerprint, other: FileFingerprint) -> bool:
    return (one.size, one.modified) == (other.size, other.modified)


def _is_unchanged(tried: FileFingerprint, now: FileFingerprint) -> bool:
    if not (tried.digest and now.digest):
        return _looks_alike(tried, now)
    if tried.may_retry and not _looks_alike(tried, now):
        return False  # staff may have named its columns since it was refused
    return tried.digest == now.digest
