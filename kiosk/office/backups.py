"""The nightly backups and day's reports, in the folder that a manager chose."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from filelock import FileLock

from kiosk.errors import UserError, say
from kiosk.reports.books import Books
from kiosk.reports.export import export_sales
from kiosk.reports.selection import DAY, Selection
from kiosk.settings_file import SETTINGS_FILE, changed_settings, load_settings, write_settings
from kiosk.storage.alerts import AlertKind, close_alerts
from kiosk.storage.backup import Manifest, backup_bytes, read_manifest, write_backup
from kiosk.storage.disk import spare_bytes
from kiosk.storage.ledger.head import is_in_ledger
from kiosk.storage.ledger.tallies import Tallies
from kiosk.storage.store import Store
from kiosk.wording import staff_wording

KEPT = 7
NIGHT = timedelta(hours=2)  # on the store's clock
_MOUNT_PLACES = tuple(map(Path, ("/media", "/run/media", "/mnt")))


@dataclass(frozen=True)
class Overview:
    folder: Path | None  # unless none has been chosen
    is_on_own_disk: bool
    kept: dict[Path, Manifest]


class BackupDesk:
    def __init__(self, store: Store, require_manager: Callable[[], None] = lambda: None) -> None:
        self._store, self._require_manager = store, require_manager
        self._settings = store.folder / SETTINGS_FILE
        self._prefix = f"greengrocer-{store.scale_id[:8]}-"  # scales may share a folder

    @property
    def chosen_folder(self) -> Path | None:
        """Unlike other settings, it holds at once."""
        chosen = load_settings(self._settings).backup.folder
        return self._store.folder / Path(chosen).expanduser() if chosen else None

    @property
    def folder(self) -> Path:
        return self.chosen_folder or self._store.folder / "backups"

    @property
    def is_on_own_disk(self) -> bool:
        """Not a stick that is unplugged, which has its own alert."""
        if not (folder := self.chosen_folder):
            return True
        return folder.is_dir() and not _is_unplugged(folder) and _is_same_disk(folder, self._store.folder)

    @property
    def night(self) -> date:
        return (self._store.local(self._store.now()) - NIGHT).date()

    def choose(self, folder: Path) -> Path:
        """Only once a backup has got there."""
        self._require_manager()
        file = self._back_up(folder, again=True)
        write_settings(self._settings, changed_settings(self._settings, {"backup": {"folder": str(folder)}})[1])
        return file

    def overview(self) -> Overview:
        return Overview(self.chosen_folder, self.is_on_own_disk, self.kept())

    def back_up(self, again: bool = False) -> Path:
        """Unless `again`, only what is missing of this night's is written."""
        self._require_manager()
        if not self.chosen_folder:
            self.folder.mkdir(mode=0o700, exist_ok=True)
        return self._back_up(self.folder, again)

    def kept(self) -> dict[Path, Manifest]:
        """Those that can be read, the newest first."""
        found = {}
        for file in sorted(self.folder.glob(f"{self._prefix}[0-9]*.zip"), reverse=True):
            with suppress(UserError, OSError):
                found[file] = read_manifest(file)
        return found

    def _back_up(self, folder: Path, again: bool) -> Path:
        store, night = self._store, self.night
        if not folder.is_dir() or _is_unplugged(folder):
            raise UserError(say("{folder} is not there. Is the USB stick plugged in?", folder=folder))
        with FileLock(store.folder / "backup.lock"):
            if not (file := folder / f"{self._prefix}{night}.zip").exists() or again:
                if _is_same_disk(folder, store.folder) and spare_bytes(folder) < 2 * backup_bytes(store):
                    raise UserError(say("A backup would fill the scale's own disk. Choose a USB stick."))
                self._spare_if_ahead(file)
                write_backup(store, file, with_sale_photos=False)
            for old in [each for each in self._files(folder) if each != file][KEPT - 1 :]:
                self._spare_if_ahead(old)
                old.unlink(missing_ok=True)
            self._write_reports(folder, night - DAY)
        close_alerts(store, AlertKind.BACKUP_FAILED, "")
        return file

    def _spare_if_ahead(self, file: Path) -> None:
        """After an old backup is restored, a newer one may be the only copy of some sales. It stays for good."""
        try:
            head = read_manifest(file).head
        except (UserError, FileNotFoundError):
            return
        with self._store.database.read() as connection:
            if not is_in_ledger(connection, head):
                file.rename(file.with_stem(f"{file.stem}-kept-{head.hash[:8]}"))

    def _write_reports(self, folder: Path, yesterday: date) -> None:
        """Also of the days before, if the scale was off or the stick was out."""
        store = self._store
        with store.database.read() as connection:
            sold = Tallies(connection).of_all(Selection(yesterday - 30 * DAY, yesterday), "day")
        for day in {yesterday, *(row.day for row in sold)}:
            if not (file := folder / f"{self._prefix}{day}.html").exists():
                export_sales(Books(store), Selection(day, day), staff_wording(store.settings), file)

    def _files(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(f"{self._prefix}????-??-??.zip"), reverse=True)


def _is_unplugged(folder: Path) -> bool:
    """A mount point stays behind as an empty folder on the machine's own disk."""
    folder = folder.resolve()
    within = (place for place in _MOUNT_PLACES if folder.is_relative_to(place))
    return any(_is_same_disk(folder, place.parent) for place in within)


def _is_same_disk(one: Path, other: Path) -> bool:
    return one.stat().st_dev == other.stat().st_dev
