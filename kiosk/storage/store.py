"""Open or create a store: one folder with its settings, database, photos, models and caches.

`paths.py` names the files. The other modules of this package are functions that take an open `Store`.
"""

import stat
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.settings.file import load_settings, write_settings
from kiosk.settings.schema import Settings
from kiosk.storage.clock import Clock
from kiosk.storage.database import Database, NoStoreDataError, StorageError, has_content, with_restore_advice
from kiosk.storage.disk import make_room
from kiosk.storage.double_read import read_table
from kiosk.storage.hash_chain import entry_hash, read_head
from kiosk.storage.origin import clear_copy_flag, first_change_of_copy, flag_as_copy, refresh_origin, write_origin
from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import UnreadableValueError, alerts, changes, identity, ledger, pins, products
from models.files import PRIVATE


class Store:
    """An open store: its paths, settings, database, clock and identity. Threads may share one.

    Opening it upgrades the database, and raises UserError with the remedy if a file is missing or damaged.
    """

    branch_id: str  # a random one; after joining a hub the branch's name, which is empty for the head office
    scale_id: str
    scale_name: str  # at its hub
    is_demo: bool

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths = StorePaths(folder)
        _require_store(self.paths)
        make_room(folder)  # even reading needs a little
        self.database = Database(self.paths.database)
        self.clock = Clock(folder, self._read_last_entry, self._read_last_edit_time)
        try:
            # The format is checked first, since another release's settings may not be valid in this one.
            needs_upgrade = self.database.needs_upgrade()
            self.settings: Settings = load_settings(self.paths.settings)
            if needs_upgrade:
                self.database.migrate()
            if self.settings.hub.url:
                _make_private(self.paths.settings)
            self.read_identity()
            self.origin = refresh_origin(self.database, self.scale_id, self.settings.backup.folder)
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(cls, folder: Path, settings: str, is_demo: bool = False) -> "Store":
        """Make a store with this text as its settings, or nothing at all. What a failed attempt left is replaced."""
        paths = StorePaths(folder)
        _refuse_folders_in_place_of_files(paths)
        if not _is_unused(paths):
            raise UserError(f"{folder} already holds a store, or a part of one. Nothing was changed.")
        with new_folder(folder):
            _delete_new_store(paths)
            paths.database.touch(PRIVATE, exist_ok=False)  # it will hold the PINs' hashes
            try:
                _create_database(paths.database, is_demo)
                write_settings(paths.settings, settings)  # last, as a store counts as made once it has them
                return cls(folder)
            except BaseException:
                _delete_new_store(paths)
                raise

    def close(self) -> None:
        self.database.close()

    def read_identity(self) -> None:
        """Set the ids and names from the database. Joining a hub changes them."""
        with self.database.read() as connection:
            rows = read_table(connection, identity)
        if not rows:
            raise NoStoreDataError(self.paths.database)
        row = rows[0]
        self.branch_id = row.store
        self.scale_id = row.scale
        self.scale_name = row.name
        self.is_demo = row.is_demo

    def lock_kiosk(self) -> AbstractContextManager[object]:
        """Take the lock that lets one kiosk run on this store, or raise UserError."""
        return acquire_kiosk_lock(self.folder)

    # Time

    def now(self) -> datetime:
        """Return the store's time, which differs from the PC's when that is implausible."""
        return self.clock.now()

    def today(self) -> date:
        return self.local(self.now()).date()

    def local(self, moment: datetime) -> datetime:
        """Return a moment in the store's time zone."""
        return moment.astimezone(self.settings.store.time_zone)

    def _read_last_edit_time(self, until: datetime) -> datetime | None:
        query = sa.select(changes.c.time).where(changes.c.time <= until).order_by(changes.c.time.desc()).limit(1)
        with self.database.read() as connection, suppress(UnreadableValueError):
            time: datetime | None = connection.scalar(query)
            return time
        return None

    def _read_last_entry(self) -> tuple[int, datetime] | None:
        """Return the number and time of the ledger's last entry, unless it is damaged and so may have any time."""
        query = sa.select(ledger).order_by(ledger.c.id.desc()).limit(1)
        with self.database.read() as connection, suppress(UnreadableValueError):
            row = connection.execute(query).first()
            if row and row.hash == entry_hash(row._asdict()):
                return row.id, row.time
        return None

    # Original or copy; see origin.py

    @property
    def is_copy(self) -> bool:
        """Whether the store was restored or copied, and has not been told that it replaces the original."""
        return self.origin.is_copy

    @property
    def hub_url(self) -> str:
        """The hub that this store may use, or an empty text. A copy may use none."""
        return "" if self.is_copy else self.settings.hub.url

    def mark_copy(self) -> None:
        """Flag this store as a copy, which uses neither the original's hub nor its backup folder."""
        flag_as_copy(self.database)
        self.origin = refresh_origin(self.database, self.scale_id, self.settings.backup.folder)

    def mark_original(self) -> None:
        """Let a copy use the hub and the backup folder. Its edits will be sent; see `count_edits_of_copy`."""
        origin = self.origin.as_replacement(self.scale_id)
        # `alerts.py` imports this module, so its AlertKind.STORE_IS_COPY is spelled out.
        close_copy_alert = (
            alerts.update()
            .where(alerts.c.kind == "store_is_copy", alerts.c.closed.is_(None))
            .values(closed=self.now(), closed_by="")
        )
        with self.database.write() as connection:
            clear_copy_flag(connection)
            connection.execute(close_copy_alert)
            write_origin(self.folder, origin)
        self.origin = origin

    def count_edits_of_copy(self) -> int:
        """Count the edits made in this copy that its hub would pass on. Examples learned from sales are left out."""
        edited_row = sa.func.coalesce(changes.c.after, changes.c.before)
        example_source = sa.func.coalesce(sa.func.json_extract(edited_row, "$.source"), "")
        with self.database.read() as connection:
            first_change = first_change_of_copy(connection)
            if first_change is None or not self.settings.hub.url:
                return 0
            query = sa.select(sa.func.count()).where(
                changes.c.id >= first_change,
                changes.c.place.is_(None),
                example_source.not_in(["sale", "doubtful"]),
            )
            return connection.execute(query).scalar_one()


def is_missing_or_empty(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def acquire_kiosk_lock(folder: Path) -> AbstractContextManager[object]:
    """Take the kiosk lock of a store that need not be open, or raise UserError."""
    from filelock import FileLock, Timeout

    lock_file = StorePaths(folder).kiosk_lock
    _refuse_folder(lock_file)
    try:
        return FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise UserError(_("A kiosk is already running on {folder}.", folder=folder)) from None


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Make a store's folder. If the block fails and leaves it empty, remove the folders that were made."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except BaseException:
        with suppress(OSError):
            for path in missing:
                path.rmdir()
        raise


def _create_database(file: Path, is_demo: bool) -> None:
    with closing(Database(file)) as database:
        database.migrate()
        with database.write() as connection:
            row = {"store": str(uuid.uuid4()), "scale": str(uuid.uuid4()), "is_demo": is_demo}
            connection.execute(identity.insert(), row)


def _delete_new_store(paths: StorePaths) -> None:
    """Delete every file that `Store.create` makes."""
    for file in (
        paths.settings,
        paths.origin_state,
        paths.ledger_head,
        paths.database_wal,
        paths.database_shm,
        paths.database_journal,
        paths.database,
    ):
        file.unlink(missing_ok=True)


def _require_store(paths: StorePaths) -> None:
    """Refuse a folder whose database cannot be opened at all, with the remedy that loses nothing."""
    _refuse_folders_in_place_of_files(paths)
    if has_content(paths.database) and has_content(paths.settings):
        return
    if not paths.database.exists() and paths.find_restore_drafts():
        raise UserError(
            _(
                "A restore into {folder} was interrupted, and nothing is lost. "
                "Run `greengrocer restore FILE --replace` again.",
                folder=paths.folder,
            )
        )
    if _is_unused(paths):
        raise UserError(
            _(
                "There is no store in {folder}. Make one with `greengrocer init`, or name one with --store.",
                folder=paths.folder,
            )
        )
    if not paths.database.exists():
        raise StorageError(with_restore_advice(_("{file} is missing.", file=paths.database)))
    if not has_content(paths.database):
        raise StorageError(with_restore_advice(_("{file} is empty.", file=paths.database)))


def _refuse_folders_in_place_of_files(paths: StorePaths) -> None:
    if paths.settings.is_dir():
        raise UserError(
            _(
                "{file} is a folder, but must be a file. Move it out of the store, "
                "and copy settings.toml out of a backup, which is a zip file.",
                file=paths.settings,
            )
        )
    for file in paths.database_wal, paths.database_shm, paths.database_journal:
        _refuse_folder(file)


def _refuse_folder(file: Path) -> None:
    """Raise UserError if a folder has the name of a file that the store makes by itself."""
    if file.is_dir():
        raise UserError(_("{file} is a folder, but must be a file. Move it out of the store.", file=file))


def _is_unused(paths: StorePaths) -> bool:
    """Return whether the folder holds no store, or no more than a failed `init` leaves."""
    traces_of_use = (paths.clock_state, paths.origin_state, paths.examples, paths.sale_photos)
    if has_content(paths.settings) or any(path.exists() for path in traces_of_use):
        return False
    head = read_head(paths.folder)
    if head and head.entry:
        return False
    if not has_content(paths.database):
        return not has_content(paths.database_wal)
    try:
        return not _has_user_data(paths.database)
    except StorageError:
        return False


def _has_user_data(file: Path) -> bool:
    with closing(Database(file)) as database, database.read() as connection:
        if not sa.inspect(connection).get_table_names():
            return False
        return any(connection.execute(sa.select(1).select_from(table)).first() for table in (ledger, products, pins))


def _make_private(file: Path) -> None:
    """Take every right to a file from all but its owner. An editor or a zip program may have given them some."""
    with suppress(OSError):  # it is another user's, or on a disk without permissions
        mode = stat.S_IMODE(file.stat().st_mode)
        if mode & ~stat.S_IRWXU:
            file.chmod(mode & stat.S_IRWXU)
