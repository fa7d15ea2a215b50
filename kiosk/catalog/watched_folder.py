"""Import the price lists that the till exports into a folder. The files are only read, as the folder is the till's.

A till's clock may be wrong, and other programs touch files. So a list is new if its content is, and lists are imported
in the order in which they were seen to arrive. File times only order those that arrived between two polls.
"""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from kiosk.catalog.import_export import (
    import_price_list,
    price_list_settings,
    raise_held_rows_alert,
    read_price_list,
    watched_folder_path,
)
from kiosk.catalog.lists.price_list import ImportOptions
from kiosk.catalog.lists.sheets import has_sheet_suffix, read_sheet_bytes
from kiosk.errors import UserError, describe_error
from kiosk.files import is_sales_sheet, readable_path
from kiosk.settings.schema import PriceListSettings
from kiosk.storage import imports
from kiosk.storage.alerts import AlertKind, LatchedAlert, close_alerts, raise_alert, read_open_alerts
from kiosk.storage.database import StorageError
from kiosk.storage.imports import FileFingerprint, path_key
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

POLL_INTERVAL = 3.0  # seconds; a file must stay the same for this long, as half of "12.99" is a price too
MAX_READ_ATTEMPTS = 5  # then an unreadable file raises an alert, and later lists stop waiting for it
MAX_SCAN_ATTEMPTS = 2  # then an unreadable folder raises an alert
REREAD_EVERY = 100  # polls; on a share whose clock stands still, only the content shows a change
AUTHOR = "watched folder"


@dataclass(frozen=True)
class _FileState:
    """What one poll saw of a file."""

    fingerprint: FileFingerprint  # without a digest if the file could not be read
    ctime: int  # the disk sets it, and the till cannot
    is_sales: bool = False  # it is an export of sales


class WatchedFolder:
    """Polls the folder of the store's settings, and imports each new list once it has stopped changing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = FileLock(store.paths.import_lock)  # a kiosk and an office may both watch
        self._lost_alert = LatchedAlert(store, AlertKind.FOLDER_LOST)
        self._poll_count = 0
        self._failed_scans = 0
        self._seen: dict[Path, _FileState] = {}
        self._queue: list[Path] = []  # the new lists, in their order of arrival
        self._failed_reads = Counter[Path]()

    def poll_unless_locked(self) -> None:
        """Poll the folder, unless another process of this store is doing so."""
        with suppress(Timeout), self._lock.acquire(blocking=False):
            self.poll()

    def poll(self) -> None:
        """Scan the folder once, and import the new lists that are as they were at the last poll."""
        settings = price_list_settings(self._store)
        folder = watched_folder_path(self._store, settings)
        try:
            seen = self._scan(folder) if folder else {}
        except OSError:
            self._failed_scans += 1
            if self._failed_scans >= MAX_SCAN_ATTEMPTS and self._lost_alert.set(str(folder)):
                log.warning("The watched folder %s cannot be read.", folder)
            return
        self._failed_scans = 0
        self._lost_alert.close()
        if not folder:
            return
        self._close_alerts_of_removed_files(seen)
        before = self._seen
        self._update_queue(seen, self._find_new_lists(folder, seen))
        self._seen = seen
        self._import_queue(before, settings)

    def _scan(self, folder: Path) -> dict[Path, _FileState]:
        """Return the state of each file that is named like a price list."""
        self._poll_count += 1
        seen = {}
        for file in filter(has_sheet_suffix, folder.iterdir()):
            with suppress(FileNotFoundError):  # the till removed it just now
                if file.is_file():
                    seen[file] = self._read_state(file)
        return seen

    def _read_state(self, file: Path) -> _FileState:
        """Return a file's state. Its content is read only if it may have changed since the last poll."""
        status = file.stat()
        unread = _FileState(FileFingerprint(status.st_size, status.st_mtime_ns), ctime=status.st_ctime_ns)
        last = self._seen.get(file, unread)
        seems_unchanged = _has_same_size_and_time(last.fingerprint, unread.fingerprint) and last.ctime == unread.ctime
        is_reread_due = self._poll_count % REREAD_EVERY == 0
        if seems_unchanged and last.fingerprint.digest and not is_reread_due:
            return last
        try:
            digest = imports.content_digest(read_sheet_bytes(file))
            is_sales = is_sales_sheet(file)
        except OSError:
            return unread
        return _FileState(replace(unread.fingerprint, digest=digest), ctime=unread.ctime, is_sales=is_sales)

    def _find_new_lists(self, folder: Path, seen: dict[Path, _FileState]) -> list[Path]:
        """Return the files that are to be imported, oldest first, and mark the others as tried."""
        tried = imports.read_tried_files(self._store, folder)
        present = {path_key(file): state.fingerprint for file, state in seen.items()}
        # What a name held before it was removed or rewritten may turn up under another name.
        moved = {
            fingerprint for key, fingerprint in tried.items() if fingerprint.digest and present.get(key) != fingerprint
        }
        new = []
        skipped = {}
        for file, state in seen.items():
            earlier = tried.get(path_key(file))
            if earlier and _is_unchanged(earlier, state.fingerprint):
                was_touched = bool(state.fingerprint.digest) and state.fingerprint != earlier
                if was_touched and not earlier.may_retry:
                    skipped[path_key(file)] = state.fingerprint  # to save its new time
            elif state.fingerprint in moved or self._is_export(file, state):
                skipped[path_key(file)] = state.fingerprint
            else:
                new.append(file)
        new = self._sort_oldest_first(new, seen, tried)
        is_first_poll = imports.is_new_folder(self._store, folder)
        if is_first_poll and new:  # of what lay there before, only the newest may be today's
            *older, newest = new
            skipped |= {path_key(file): seen[file].fingerprint for file in older}
            new = [newest]
        imports.mark_tried(self._store, skipped)
        if is_first_poll:
            imports.mark_folder_seen(self._store, folder)
        return new

    def _is_export(self, file: Path, state: _FileState) -> bool:
        """Return whether Greengrocer wrote the file. It holds the prices of its day, and is not the till's."""
        return state.is_sales or imports.is_own_export(self._store, file, state.fingerprint.digest)

    def _sort_oldest_first(
        self, files: list[Path], seen: dict[Path, _FileState], tried: dict[str, FileFingerprint]
    ) -> list[Path]:
        """Sort by the files' own times, unless one is in the future or before that of a list which came earlier."""
        now = self._store.now().timestamp() * 10**9  # in nanoseconds, as the files' times are
        past_times = [fingerprint.modified for fingerprint in tried.values() if fingerprint.modified <= now]
        last_tried = max(past_times, default=0)
        if all(last_tried <= seen[file].fingerprint.modified <= now for file in files):
            return sorted(files, key=lambda file: (seen[file].fingerprint.modified, seen[file].ctime, file))
        return sorted(files, key=lambda file: (seen[file].ctime, seen[file].fingerprint.modified, file))

    def _update_queue(self, seen: dict[Path, _FileState], new: list[Path]) -> None:
        """Queue the new lists. One that is already waiting keeps its place, unless it was rewritten."""
        waiting = [file for file in self._queue if file in new and not self._was_rewritten(file, seen[file])]
        for file, failures in self._failed_reads.items():
            if failures >= MAX_READ_ATTEMPTS and file in seen and seen[file].fingerprint.digest:
                self._close_alert(file)  # it can be read again
        self._queue = waiting + [file for file in new if file not in waiting]
        self._failed_reads = Counter({file: self._failed_reads[file] for file in waiting})

    def _was_rewritten(self, file: Path, state: _FileState) -> bool:
        """Return whether a file's content differs from that at the last poll. One that was unreadable has none."""
        before = self._seen[file].fingerprint.digest
        now = state.fingerprint.digest
        return bool(before and now) and before != now

    def _import_queue(self, before: dict[Path, _FileState], settings: PriceListSettings) -> None:
        """Import the queued lists in order, up to the first that must wait. `before` is the last poll's scan."""
        unreadable: list[Path] = []
        for file in self._queue:
            fingerprint = self._seen[file].fingerprint
            try:
                data = read_sheet_bytes(file)
            except FileNotFoundError:
                return
            except OSError as error:
                if not self._count_failed_read(file, error):
                    return  # the later ones wait too, to keep the order
                unreadable.append(file)
                continue
            del self._failed_reads[file]
            is_stable = file in before and before[file].fingerprint == fingerprint
            if not is_stable or imports.content_digest(data) != fingerprint.digest:
                return  # it is still being written
            if self._import(file, data, settings):
                self._mark_imported(file, overtaken=unreadable)
            else:
                imports.mark_tried(self._store, {path_key(file): replace(fingerprint, may_retry=True)})

    def _count_failed_read(self, file: Path, error: OSError) -> bool:
        """Count a failed read, and return whether there have been too many. Then the file has an alert."""
        if self._failed_reads[file] + 1 == MAX_READ_ATTEMPTS:
            log.warning("%s", describe_error(error))
            self._raise_alert(file)
        self._failed_reads[file] += 1
        return self._failed_reads[file] >= MAX_READ_ATTEMPTS

    def _import(self, file: Path, data: bytes, settings: PriceListSettings) -> bool:
        """Import a list's good rows, and raise an alert for the rest. Return whether it was imported."""
        try:
            price_list = read_price_list(self._store, file, data=data)
            options = ImportOptions(replace_all=settings.replace, skips_bad_rows=True)
            changes = import_price_list(self._store, price_list, options, AUTHOR, refuses_mostly_bad=True)
        except (StorageError, OSError):
            raise  # not the file's fault, so it is tried again
        except Exception as error:  # whatever is in one file, the next must be imported
            log.warning("%s", error, exc_info=not isinstance(error, UserError))
            self._raise_alert(file)
            return False
        log.info("%s: %d added, %d changed", price_list.path, len(changes.added), len(changes.changed))
        if changes.problems:
            raise_held_rows_alert(self._store, price_list, changes)
        return True

    def _mark_imported(self, file: Path, overtaken: list[Path]) -> None:
        """Mark a list as imported.

        Earlier lists that were refused, or `overtaken` while unreadable, now hold older prices and are not tried again.
        """
        tried = imports.read_tried_files(self._store, file.parent)
        fingerprints = {
            key: replace(fingerprint, may_retry=False) for key, fingerprint in tried.items() if fingerprint.may_retry
        }
        fingerprints |= {path_key(path): self._seen[path].fingerprint for path in (*overtaken, file)}
        imports.mark_tried(self._store, fingerprints)

    def _raise_alert(self, file: Path) -> None:
        self._close_alert(file)
        shown = readable_path(file, self._store.settings.store.code_page)
        raise_alert(self._store, AlertKind.IMPORT_REFUSED, str(shown), path_key(file))

    def _close_alert(self, file: Path) -> None:
        subject = self._refusal_subjects().get(path_key(file))
        if subject is not None:
            close_alerts(self._store, AlertKind.IMPORT_REFUSED, AUTHOR, subject)

    def _close_alerts_of_removed_files(self, seen: dict[Path, _FileState]) -> None:
        present = set(map(path_key, seen))
        for key, subject in self._refusal_subjects().items():
            if key not in present:
                close_alerts(self._store, AlertKind.IMPORT_REFUSED, AUTHOR, subject)

    def _refusal_subjects(self) -> dict[str, str]:
        """Return the subjects of the open alerts, by their files. One that release 0.4.0 raised has none."""
        refusals = (alert for alert in read_open_alerts(self._store) if alert.kind is AlertKind.IMPORT_REFUSED)
        return {alert.subject or alert.detail: alert.subject for alert in refusals}


def _has_same_size_and_time(one: FileFingerprint, other: FileFingerprint) -> bool:
    return (one.size, one.modified) == (other.size, other.modified)


def _is_unchanged(tried: FileFingerprint, now: FileFingerprint) -> bool:
    """Return whether a file is the one that was tried before, and so is not to be tried again."""
    if not (tried.digest and now.digest):
        return _has_same_size_and_time(tried, now)
    if tried.may_retry and not _has_same_size_and_time(tried, now):
        return False  # staff may have named its columns since it was refused
    return tried.digest == now.digest
