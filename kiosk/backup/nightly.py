"""The nightly backups and day's reports, in the folder that a manager chose."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import count
from pathlib import Path

from kiosk.backup.archive import (
    BackupManifest,
    backup_bytes,
    backup_lock,
    find_entry,
    is_up_to_date,
    lacks_sales_of,
    read_manifest,
    reason_to_keep,
    remove_abandoned_drafts,
    write_backup,
)
from kiosk.errors import UserError
from kiosk.files import is_sales_page, refuse_store_path
from kiosk.i18n import staff_localizer
from kiosk.messages import _
from kiosk.reports.sales_export import export_sales
from kiosk.reports.source import SalesSource
from kiosk.settings.file import SETTINGS_FILE, edit_settings_file, load_settings, write_settings
from kiosk.storage.alerts import AlertKind, LatchedAlert, close_alerts
from kiosk.storage.disk import spare_bytes
from kiosk.storage.ledger.hash_chain import is_in_ledger
from kiosk.storage.ledger.queries import Tallies
from kiosk.storage.ledger.selection import DAY, Selection
from kiosk.storage.store import Store

KEPT = 7
NIGHT = timedelta(hours=2)  # on the store's clock
_SET_ASIDE = "-kept-"
_MOUNT_PLACES = tuple(map(Path, ("/media", "/run/media", "/mnt")))


@dataclass(frozen=True)
class BackupOverview:
    folder: Path | None  # unless none has been chosen
    is_on_own_disk: bool
    backups: dict[Path, BackupManifest]
    is_copy: bool
    trial_edits: int


@dataclass(frozen=True)
class FolderSurvey:
    """This scale's readable backups in one folder, the most recently written first."""

    own: dict[Path, BackupManifest]
    foreign: dict[Path, BackupManifest]  # of another store with this scale's identity; they are never touched
    conflicts: list[Path]  # the foreign ones that show that the other store has been in use beside this one

    def next_sequence(self) -> int:
        return max((manifest.sequence for manifest in (self.own | self.foreign).values()), default=0) + 1


class NightlyBackups:
    def __init__(self, store: Store, require_manager: Callable[[], None] = lambda: None) -> None:
        self._store = store
        self._require_manager = require_manager
        self._settings = store.folder / SETTINGS_FILE

    @property
    def chosen_folder(self) -> Path | None:
        """The folder in the settings, which holds at once. A copy may not use the original's."""
        folder = self._folder_named(load_settings(self._settings).backup.folder)
        return None if folder is None or self._is_originals(folder) else folder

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

    def copy_notice(self) -> str | None:
        """Say what the store may not use because it is a copy. Return None if there is nothing."""
        if not self._store.is_copy:
            return None
        settings = load_settings(self._settings)
        if settings.hub.url:
            return _("This store is a copy, so it does not use the original's hub or backup folder.")
        if settings.backup.folder and not self.chosen_folder:
            return _("This store is a copy, so it does not use the original's backup folder.")
        return None

    def take_over(self, send_edits: bool = False) -> None:
        """Make a copy the replacement of its original. Edits made in it meanwhile need `send_edits`."""
        self._require_manager()
        if not send_edits and (edits := self._store.count_trial_edits()):
            raise UserError(
                f"This copy has edits of its own ({edits:,} in the log), which the hub would send to every scale. "
                "Add --send-edits to send them, or drop them with `greengrocer restore FILE --replace --take-over`."
            )
        self._store.mark_original()

    def choose_folder(self, folder: Path) -> Path:
        """Make this the backup folder, once a backup has got there."""
        self._require_manager()
        self._refuse_originals(folder)
        file = self._back_up(folder, again=True)
        write_settings(self._settings, edit_settings_file(self._settings, {"backup": {"folder": str(folder)}})[1])
        return file

    def overview(self) -> BackupOverview:
        store = self._store
        return BackupOverview(
            self.chosen_folder, self.is_on_own_disk, self.list_backups(), store.is_copy, store.count_trial_edits()
        )

    def back_up(self, force: bool = False) -> Path:
        """Write this night's backup and reports. Unless `again`, only what is missing is written."""
        self._require_manager()
        if not self.chosen_folder:
            self.folder.mkdir(mode=0o700, exist_ok=True)
        return self._back_up(self.folder, force)

    def save_as(self, place: Path, with_sale_photos: bool) -> Path:
        """Write a backup to a file, or into a folder, that the user named."""
        file = place / f"{self._prefix(place)}whole-{self._store.today()}.zip" if place.is_dir() else place
        self._refuse_originals(file.parent)
        write_backup(self._store, file, with_sale_photos)
        return file

    def list_backups(self) -> dict[Path, BackupManifest]:
        """Return the nightly backups that can be read, the most recently written first."""
        return self.survey(self.folder).own

    def survey(self, folder: Path) -> FolderSurvey:
        """Tell this store's backups in a folder from those of another store with the same identity."""
        backups = self._backups(folder, "[0-9]*.zip")
        if self._is_inside_store(folder):
            return FolderSurvey(own=backups, foreign={}, conflicts=[])

        origin = self._store.origin
        signed = [manifest.sequence for manifest in backups.values() if manifest.instance == origin.instance]
        live_instances = {
            manifest.instance
            for manifest in backups.values()
            if manifest.instance != origin.instance and signed and manifest.sequence > min(signed)
        }
        survey = FolderSurvey(own={}, foreign={}, conflicts=[])
        for file, manifest in backups.items():
            with self._store.database.read() as connection:
                has_our_ledger = is_in_ledger(connection, manifest.head)
            is_live = manifest.instance in live_instances
            is_inherited = origin.is_replacement and manifest.instance != origin.instance and not is_live
            if is_inherited or (manifest.may_be_from(self._store) and has_our_ledger):
                survey.own[file] = manifest
                continue
            survey.foreign[file] = manifest
            if (is_live or not has_our_ledger) and _SET_ASIDE not in file.stem:
                survey.conflicts.append(file)
        return survey

    def _folder_named(self, setting: str) -> Path | None:
        return self._store.folder / Path(setting).expanduser() if setting else None

    def _is_inside_store(self, folder: Path) -> bool:
        return folder.resolve().is_relative_to(self._store.folder.resolve())

    def _is_originals(self, folder: Path) -> bool:
        originals = self._folder_named(self._store.origin.originals_backups)
        return originals is not None and folder.resolve() == originals.resolve() and not self._is_inside_store(folder)

    def _refuse_originals(self, folder: Path) -> None:
        if self._is_originals(folder):
            raise UserError(
                _("This store is a copy, and {folder} holds the original's backups. Choose another.", folder=folder)
            )

    def _prefix(self, folder: Path) -> str:
        """Return how the names of this store's files begin. Scales may share a folder, and so may a copy."""
        prefix = f"greengrocer-{self._store.scale_id[:8]}-"
        return f"{prefix}copy-" if self._store.is_copy and not self._is_inside_store(folder) else prefix

    def _backups(self, folder: Path, pattern: str) -> dict[Path, BackupManifest]:
        """Return this scale's readable backups of that name, the most recently written first."""
        found = {}
        for file in folder.glob(self._prefix(folder) + pattern):
            with suppress(UserError, OSError):
                manifest = read_manifest(file)
                if manifest.scale == self._store.scale_id:
                    found[file] = manifest
        now = self._store.now()

        def order(file: Path) -> tuple[int, int, bool, datetime]:
            # Those of release 0.4.0 have no sequence number. One that is dated ahead is older than it looks.
            manifest = found[file]
            return manifest.sequence, manifest.head.entry, manifest.time <= now, manifest.time

        return {file: found[file] for file in sorted(found, key=order, reverse=True)}

    def _back_up(self, folder: Path, again: bool) -> Path:
        store = self._store
        night = self.night
        if not folder.is_dir() or _is_unplugged(folder):
            raise UserError(_("{folder} is not there. Is the USB stick plugged in?", folder=folder))
        usual_file = folder / f"{self._prefix(folder)}{night}.zip"
        refuse_store_path(usual_file)
        night_began = datetime.combine(night, time(), store.settings.store.time_zone) + NIGHT
        with backup_lock(store):
            remove_abandoned_drafts(store, folder)
            survey = self.survey(folder)
            file = next(name for name in _numbered_names(usual_file) if name not in survey.foreign)
            if again or not is_up_to_date(store, file, night_began):
                self._write_nightly(file, survey.next_sequence())
            nightly_name = re.compile(self._prefix(folder) + r"\d{4}-\d\d-\d\d(-\d+)?")
            older = [path for path in survey.own if path != file and nightly_name.fullmatch(path.stem)]
            for old in older[KEPT - 1 :]:
                if not self._keep_if_needed(old):
                    old.unlink()
            self._write_reports(folder, night - DAY, is_shared=bool(survey.conflicts))
        close_alerts(store, AlertKind.BACKUP_FAILED, "")
        LatchedAlert(store, AlertKind.DUPLICATE_ID, "backups").set(_describe_conflict(survey))
        return file

    def _write_nightly(self, file: Path, sequence: int) -> None:
        store = self._store
        if _is_same_disk(file.parent, store.folder) and spare_bytes(file.parent) < 2 * backup_bytes(store):
            raise UserError(_("A backup would fill the scale's own disk. Choose a USB stick."))
        if file.exists() and file.stat().st_size:
            self._keep_if_needed(file)
        write_backup(store, file, with_sale_photos=False, sequence=sequence)

    def _keep_if_needed(self, file: Path) -> bool:
        """Rename a file out of the rotation if it may hold something that the store lacks. Return whether it does."""
        if not reason_to_keep(self._store, file):
            return False
        _set_aside(file)
        return True

    def _write_reports(self, folder: Path, yesterday: date, is_shared: bool) -> None:
        """Write yesterday's report, and those of the days before that are missing or were written too early."""
        store = self._store
        with store.database.read() as connection:
            sold = Tallies(connection).sum_all(Selection(yesterday - 30 * DAY, yesterday), "day")
        for day in {yesterday, *(row.day for row in sold)}:
            file = folder / f"{self._prefix(folder)}{day}.html"
            if is_shared:
                file = next(name for name in _numbered_names(file) if not _is_foreign_report(store, name))
            if file.exists() and not is_sales_page(file):
                _set_aside(file)
            if not file.exists() or lacks_sales_of(store, day, _last_hash_in(file)):
                export_sales(SalesSource(store), Selection(day, day), staff_localizer(store.settings), file)


def _numbered_names(file: Path) -> Iterator[Path]:
    """Yield a file's name, and then the same with -2, -3 and so on."""
    yield file
    for number in count(2):
        yield file.with_stem(f"{file.stem}-{number}")


def _is_foreign_report(store: Store, file: Path) -> bool:
    """Return whether a file is the report of a ledger that is not this store's."""
    last_hash = _last_hash_in(file) if file.is_file() else ""
    return bool(last_hash) and find_entry(store, last_hash) is None


def _describe_conflict(survey: FolderSurvey) -> str | None:
    if not survey.conflicts:
        return None
    return _(
        "{file} is a backup of this scale, but not of this store. If a second store uses this folder, stop it or give "
        "it another folder. If not, check the ledger. Then move that store's backups elsewhere.",
        file=survey.conflicts[0],
    )


def _set_aside(file: Path) -> None:
    file.rename(file.with_stem(f"{file.stem}{_SET_ASIDE}{uuid.uuid4().hex[:8]}"))


def _last_hash_in(report: Path) -> str:
    """Return the ledger's last hash as the foot of a report gives it, or an empty text."""
    hashes: list[str] = re.findall(r"(?<![\w+/])[0-9a-f]{64}(?![\w+/])", report.read_text("latin-1"), re.ASCII)
    return hashes[-1] if hashes else ""


def _is_unplugged(folder: Path) -> bool:
    """A mount point stays behind as an empty folder on the machine's own disk."""
    folder = folder.resolve()
    within = (place for place in _MOUNT_PLACES if folder.is_relative_to(place))
    return any(_is_same_disk(folder, place.parent) for place in within)


def _is_same_disk(one: Path, other: Path) -> bool:
    return one.stat().st_dev == other.stat().st_dev
