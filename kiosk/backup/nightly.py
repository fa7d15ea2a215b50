"""Write and rotate the nightly backups and daily reports, in the folder that a manager chose.

Several scales may share that folder, so each file's name begins with its scale's id:

    greengrocer-SCALE-DATE.zip            a nightly backup; the last seven are kept
    greengrocer-SCALE-DATE.html           a day's report; all are kept
    greengrocer-SCALE-DATE-kept-ID.zip    taken out of the rotation, as it holds something that the store lacks
    greengrocer-SCALE-DATE-2.zip          the usual name was taken by a second store with this scale's id
    greengrocer-SCALE-copy-DATE.zip       written by a copy of the store
"""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import count
from pathlib import Path

import sqlalchemy as sa

from kiosk.backup.archive import (
    BackupManifest,
    backup_lock,
    estimate_backup_bytes,
    is_up_to_date,
    read_manifest,
    reason_to_keep,
    remove_abandoned_temp_files,
    write_backup,
)
from kiosk.errors import UserError
from kiosk.files import is_sales_page
from kiosk.i18n import staff_localizer
from kiosk.messages import _
from kiosk.reports.figures import SalesSource
from kiosk.reports.sales_export import export_sales
from kiosk.settings.file import edit_settings_file, load_settings, write_settings
from kiosk.storage.alerts import AlertKind, LatchedAlert, close_alerts
from kiosk.storage.disk import is_same_disk, spare_bytes
from kiosk.storage.hash_chain import find_entry_number, is_in_ledger
from kiosk.storage.ledger_queries import Tallies
from kiosk.storage.schema import EntryKind, ledger
from kiosk.storage.selection import DAY, Selection
from kiosk.storage.store import Store
from kiosk.storage.user_files import refuse_store_path

BACKUPS_KEPT = 7
BACKUP_TIME = timedelta(hours=2)  # after midnight, on the store's clock
REPORT_CATCH_UP = timedelta(days=30)  # before yesterday, for which missing reports are written
MOUNT_ROOTS = (Path("/media"), Path("/run/media"), Path("/mnt"))

_SCALE_ID_CHARACTERS = 8  # in a file's name
_SET_ASIDE_MARK = "-kept-"
_ROTATING_NAME = r"\d{4}-\d\d-\d\d(-\d+)?"  # after the prefix
_LEDGER_HASH = re.compile(r"(?<![\w+/])[0-9a-f]{64}(?![\w+/])", re.ASCII)  # but no part of an embedded image


@dataclass(frozen=True)
class BackupOverview:
    """What the manager's page shows about backups."""

    folder: Path | None  # None until one is chosen
    is_on_own_disk: bool
    backups: dict[Path, BackupManifest]
    is_copy: bool
    trial_edits: int


class NightlyBackups:
    """Writes and lists a store's backups. A copy of a store may not use the original's backup folder."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def chosen_folder(self) -> Path | None:
        """The folder in the settings, unless it is the original's. The file is read, so a change holds at once."""
        setting = load_settings(self._store.paths.settings).backup.folder
        if not setting:
            return None
        folder = self._store.paths.resolve_setting(setting)
        return None if self._is_originals_folder(folder) else folder

    @property
    def folder(self) -> Path:
        """The folder that nightly backups go to."""
        return self.chosen_folder or self._store.paths.default_backups

    @property
    def is_on_own_disk(self) -> bool:
        """Whether backups stay on the store's disk. An unplugged stick does not count, as it has its own alert."""
        folder = self.chosen_folder
        if folder is None:
            return True
        return _is_available(folder) and is_same_disk(folder, self._store.folder)

    @property
    def night(self) -> date:
        """The date of the latest nightly backup that is due."""
        return (self._store.local(self._store.now()) - BACKUP_TIME).date()

    def list_backups(self) -> dict[Path, BackupManifest]:
        """Return this store's nightly backups that can be read, the most recently written first."""
        return survey_folder(self._store, self.folder).own

    def overview(self) -> BackupOverview:
        return BackupOverview(
            folder=self.chosen_folder,
            is_on_own_disk=self.is_on_own_disk,
            backups=self.list_backups(),
            is_copy=self._store.is_copy,
            trial_edits=self._store.count_edits_of_copy(),
        )

    def back_up(self, force: bool = False) -> Path:
        """Write this night's backup, unless it is there and `force` is false, and the missing reports. Return it."""
        if not self.chosen_folder:
            self.folder.mkdir(mode=0o700, exist_ok=True)
        return _back_up_night(self._store, self.folder, self.night, force)

    def choose_folder(self, folder: Path) -> Path:
        """Write a backup into a folder, and then make that the backup folder. Return the backup."""
        self._refuse_originals_folder(folder)
        file = _back_up_night(self._store, folder, self.night, force=True)
        _settings, text = edit_settings_file(self._store.paths.settings, {"backup": {"folder": str(folder)}})
        write_settings(self._store.paths.settings, text)
        return file

    def save_as(self, target: Path, with_sale_photos: bool) -> Path:
        """Write a backup outside the rotation, to a file or into a folder that the user named. Return the file."""
        file = target
        if target.is_dir():
            file = target / f"{_name_prefix(self._store, target)}whole-{self._store.today()}.zip"
        self._refuse_originals_folder(file.parent)
        write_backup(self._store, file, with_sale_photos)
        return file

    def copy_notice(self) -> str | None:
        """Say what the store may not use because it is a copy. Return None if there is nothing."""
        if not self._store.is_copy:
            return None
        settings = load_settings(self._store.paths.settings)
        if settings.hub.url:
            return _("This store is a copy, so it does not use the original's hub or backup folder.")
        if settings.backup.folder and not self.chosen_folder:
            return _("This store is a copy, so it does not use the original's backup folder.")
        return None

    def take_over(self, send_edits: bool = False) -> None:
        """Make a copy the replacement of its original. If it was edited meanwhile, `send_edits` must be true."""
        trial_edits = self._store.count_edits_of_copy()
        if trial_edits and not send_edits:
            raise UserError(
                f"This copy has edits of its own ({trial_edits:,} in the log), which the hub would send to every "
                "scale. Add --send-edits to send them, or drop them with "
                "`greengrocer restore FILE --replace --take-over`."
            )
        self._store.mark_original()

    def _is_originals_folder(self, folder: Path) -> bool:
        setting = self._store.origin.originals_backups
        if not setting or _is_inside_store(self._store, folder):
            return False
        return folder.resolve() == self._store.paths.resolve_setting(setting).resolve()

    def _refuse_originals_folder(self, folder: Path) -> None:
        if self._is_originals_folder(folder):
            raise UserError(
                _("This store is a copy, and {folder} holds the original's backups. Choose another.", folder=folder)
            )


# Whose backups a folder holds


@dataclass(frozen=True)
class FolderSurvey:
    """This scale's readable backups in one folder, the most recently written first."""

    own: dict[Path, BackupManifest] = field(default_factory=dict)
    # Those of another store with this scale's id. They are never replaced, renamed or deleted.
    foreign: dict[Path, BackupManifest] = field(default_factory=dict)
    # The foreign ones that show that the other store has been in use beside this one.
    conflicts: list[Path] = field(default_factory=list)

    def next_sequence(self) -> int:
        return max((manifest.sequence for manifest in (self.own | self.foreign).values()), default=0) + 1


def survey_folder(store: Store, folder: Path) -> FolderSurvey:
    """Tell a store's own backups in a folder from those of another store with the same scale id.

    A backup is the store's own if it has the store's signature and its ledger, since a duplicate may have the same
    signature. A replacement also inherits those of the store that it replaced, unless that one is still live: it has
    written since this store's oldest backup there.
    """
    backups = _read_manifests(store, folder)
    if _is_inside_store(store, folder):  # no other store writes there
        return FolderSurvey(own=backups)

    live_instances = _find_live_instances(store, list(backups.values()))
    survey = FolderSurvey()
    for file, manifest in backups.items():
        with store.database.read() as connection:
            has_our_ledger = is_in_ledger(connection, manifest.head)
        is_live = manifest.instance in live_instances
        is_inherited = store.origin.is_replacement and manifest.instance != store.origin.instance and not is_live
        if is_inherited or (manifest.may_be_from(store) and has_our_ledger):
            survey.own[file] = manifest
            continue
        survey.foreign[file] = manifest
        # Otherwise it may be this store's own, from before it lost its `origin.state`.
        if (is_live or not has_our_ledger) and _SET_ASIDE_MARK not in file.stem:
            survey.conflicts.append(file)
    return survey


def _find_live_instances(store: Store, manifests: list[BackupManifest]) -> set[str]:
    """Return the other instances that have written a backup after the oldest of this one's."""
    own_sequences = [manifest.sequence for manifest in manifests if manifest.instance == store.origin.instance]
    if not own_sequences:
        return set()
    later_writers = {manifest.instance for manifest in manifests if manifest.sequence > min(own_sequences)}
    return later_writers - {store.origin.instance}


def _read_manifests(store: Store, folder: Path) -> dict[Path, BackupManifest]:
    """Return this scale's readable nightly backups in a folder, the most recently written first."""
    manifests = {}
    for file in folder.glob(f"{_name_prefix(store, folder)}[0-9]*.zip"):
        with suppress(UserError, OSError):
            manifest = read_manifest(file)
            if manifest.scale == store.scale_id:
                manifests[file] = manifest
    now = store.now()

    def writing_order(file: Path) -> tuple[int, int, bool, datetime]:
        # Those of release 0.4.0 have no sequence number. One that is dated ahead is older than it looks.
        manifest = manifests[file]
        return manifest.sequence, manifest.head.entry, manifest.time <= now, manifest.time

    return {file: manifests[file] for file in sorted(manifests, key=writing_order, reverse=True)}


def _describe_conflict(survey: FolderSurvey) -> str | None:
    if not survey.conflicts:
        return None
    return _(
        "{file} is a backup of this scale, but not of this store. If a second store uses this folder, stop it or give "
        "it another folder. If not, check the ledger. Then move that store's backups elsewhere.",
        file=survey.conflicts[0],
    )


# One night's work


def _back_up_night(store: Store, folder: Path, night: date, force: bool) -> Path:
    """Write the night's backup, rotate the older ones, write the reports, and update the alerts."""
    if not _is_available(folder):
        raise UserError(_("{folder} is not there. Is the USB stick plugged in?", folder=folder))
    usual_file = folder / f"{_name_prefix(store, folder)}{night}.zip"
    refuse_store_path(usual_file)
    due = datetime.combine(night, time(), store.settings.store.time_zone) + BACKUP_TIME
    with backup_lock(store):
        remove_abandoned_temp_files(store, folder)
        survey = survey_folder(store, folder)
        file = next(candidate for candidate in _numbered_names(usual_file) if candidate not in survey.foreign)
        if force or not is_up_to_date(store, file, due):
            _write_nightly_backup(store, file, survey.next_sequence())
        _rotate(store, survey, newest=file)
        _write_reports(store, folder, yesterday=night - DAY, is_shared=bool(survey.conflicts))
    close_alerts(store, AlertKind.BACKUP_FAILED, author="")
    LatchedAlert(store, AlertKind.DUPLICATE_ID, subject="backups").set_or_close(_describe_conflict(survey))
    return file


def _write_nightly_backup(store: Store, file: Path, sequence: int) -> None:
    if is_same_disk(file.parent, store.folder) and spare_bytes(file.parent) < 2 * estimate_backup_bytes(store):
        raise UserError(_("A backup would fill the scale's own disk. Choose a USB stick."))
    if file.exists() and file.stat().st_size and reason_to_keep(store, file):
        _set_aside(file)
    write_backup(store, file, with_sale_photos=False, sequence=sequence)


def _rotate(store: Store, survey: FolderSurvey, newest: Path) -> None:
    """Delete the store's backups beyond the last seven. One that holds more than the store is set aside instead."""
    rotating_name = re.compile(_name_prefix(store, newest.parent) + _ROTATING_NAME)
    older = [file for file in survey.own if file != newest and rotating_name.fullmatch(file.stem)]
    for file in [newest, *older][BACKUPS_KEPT:]:
        if reason_to_keep(store, file):
            _set_aside(file)
        else:
            file.unlink()


def _write_reports(store: Store, folder: Path, yesterday: date, is_shared: bool) -> None:
    """Write yesterday's report, and those of the days before that are missing or were written too early."""
    with store.database.read() as connection:
        days_with_sales = Tallies(connection).sum_all(Selection(yesterday - REPORT_CATCH_UP, yesterday), "day")
    for day in {yesterday, *(row.day for row in days_with_sales)}:
        file = folder / f"{_name_prefix(store, folder)}{day}.html"
        if is_shared:
            file = next(candidate for candidate in _numbered_names(file) if not _is_foreign_report(store, candidate))
        if file.exists() and not is_sales_page(file):
            _set_aside(file)
        if not file.exists() or _lacks_sales(store, file, day):
            export_sales(SalesSource(store), Selection(day, day), staff_localizer(store.settings), file)


def _is_foreign_report(store: Store, file: Path) -> bool:
    """Return whether a file is the report of a ledger that is not this store's."""
    return file.is_file() and _find_last_reported_entry(store, file) is None


def _lacks_sales(store: Store, report: Path, day: date) -> bool:
    """Return whether a day has sales that came after its report. One of another ledger holds more, and lacks none."""
    last_reported = _find_last_reported_entry(store, report)
    query = sa.select(sa.func.max(ledger.c.id)).where(ledger.c.kind == EntryKind.SALE, ledger.c.day == day)
    with store.database.read() as connection:
        last_sale = connection.scalar(query) or 0
    return last_reported is not None and last_reported < last_sale


def _find_last_reported_entry(store: Store, report: Path) -> int | None:
    """Return the number of the entry whose hash ends a report: 0 if it gives none, and None if the ledger lacks it."""
    hashes = _LEDGER_HASH.findall(report.read_text("latin-1"))
    if not hashes:
        return 0
    with store.database.read() as connection:
        return find_entry_number(connection, hashes[-1])


# Names and disks


def _name_prefix(store: Store, folder: Path) -> str:
    """Return how the names of this store's files in a folder begin."""
    prefix = f"greengrocer-{store.scale_id[:_SCALE_ID_CHARACTERS]}-"
    if store.is_copy and not _is_inside_store(store, folder):
        return f"{prefix}copy-"
    return prefix


def _numbered_names(file: Path) -> Iterator[Path]:
    """Yield a file's path, and then the same with -2, -3 and so on."""
    yield file
    for number in count(2):
        yield file.with_stem(f"{file.stem}-{number}")


def _set_aside(file: Path) -> None:
    """Rename a file so that it is neither replaced nor rotated out."""
    random_id, *_rest = str(uuid.uuid4()).split("-")
    file.rename(file.with_stem(f"{file.stem}{_SET_ASIDE_MARK}{random_id}"))


def _is_inside_store(store: Store, folder: Path) -> bool:
    return folder.resolve().is_relative_to(store.folder.resolve())


def _is_available(folder: Path) -> bool:
    """Return whether a folder exists, and is not the empty mount point that an unplugged stick leaves behind."""
    if not folder.is_dir():
        return False
    folder = folder.resolve()
    return not any(folder.is_relative_to(root) and is_same_disk(folder, root.parent) for root in MOUNT_ROOTS)
