"""A store is one folder: settings, database, photos and caches."""

import stat
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.settings.file import SETTINGS_FILE, load_settings, write_settings
from kiosk.settings.schema import Settings
from kiosk.storage.clock import CLOCK_FILE, Clock
from kiosk.storage.database import Database, StorageError, has_content, with_restore_advice
from kiosk.storage.disk import make_room
from kiosk.storage.double_read import read_table
from kiosk.storage.ledger.hash_chain import HEAD_FILE, entry_hash, read_head
from kiosk.storage.origin import ORIGIN_FILE, clear_copy_flag, first_trial_change, flag_as_copy, identify, write_origin
from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import UnreadableValueError, alerts, changes, identity, ledger, pins, products
from models.files import PRIVATE

DATABASE_FILE = "store.sqlite"
RESTORE_DRAFT = ".restoring-"  # how the name of a folder begins in which a backup is unpacked
# All that a new store consists of. SQLite keeps its logs beside the database.
_FIRST_FILES = (
    SETTINGS_FILE,
    ORIGIN_FILE,
    HEAD_FILE,
    *(DATABASE_FILE + suffix for suffix in ("-wal", "-shm", "-journal", "")),
)


def is_missing_or_empty(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def acquire_kiosk_lock(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    lock = StorePaths(folder).kiosk_lock
    _refuse_folder(lock)
    try:
        return FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise UserError(f"A kiosk is already running on {folder}.") from None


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


def _is_unused(folder: Path) -> bool:
    """Return whether the folder holds no store, or no more than a failed `init` leaves."""
    head = read_head(folder)
    has_traces = any((folder / name).exists() for name in (CLOCK_FILE, ORIGIN_FILE, "photos/examples", "photos/sales"))
    if has_traces or (head and head.entry) or has_content(folder / SETTINGS_FILE):
        return False
    if not has_content(folder / DATABASE_FILE):
        return not has_content(folder / f"{DATABASE_FILE}-wal")
    with suppress(StorageError), closing(Database(folder / DATABASE_FILE)) as database, database.read() as connection:
        if not sa.inspect(connection).get_table_names():
            return True
        return not any(
            connection.execute(sa.select(1).select_from(table)).first() for table in (ledger, products, pins)
        )
    return False


def _refuse_folder(file: Path) -> None:
    """Raise UserError if a folder has the name of a file that the store makes by itself."""
    if file.is_dir():
        raise UserError(_("{file} is a folder, but must be a file. Move it out of the store.", file=file))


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


def _require_store(folder: Path) -> None:
    """Refuse a folder whose database cannot be opened at all, with the remedy that loses nothing."""
    _refuse_folders_in_place_of_files(StorePaths(folder))
    database = folder / DATABASE_FILE
    if has_content(database) and has_content(folder / SETTINGS_FILE):
        return
    if not database.exists() and any(folder.glob(f"{RESTORE_DRAFT}*")):
        raise UserError(
            f"A restore into {folder} was interrupted, and nothing is lost. "
            "Run `greengrocer restore FILE --replace` again."
        )
    if _is_unused(folder):
        raise UserError(f"There is no store in {folder}. Make one with `greengrocer init`, or name one with --store.")
    if not database.exists():
        raise StorageError(with_restore_advice(_("{file} is missing.", file=database)))
    if not has_content(database):
        raise StorageError(with_restore_advice(_("{file} is empty.", file=database)))


def _make_private(file: Path) -> None:
    """Take every right to a file from all but its owner. An editor or a zip program may have given them some."""
    with suppress(OSError):  # it is another user's, or on a disk without permissions
        mode = stat.S_IMODE(file.stat().st_mode)
        if mode & ~stat.S_IRWXU:
            file.chmod(mode & stat.S_IRWXU)


class Store:
    def __init__(self, folder: Path) -> None:
        _require_store(folder)
        self.folder = folder
        self.paths = StorePaths(folder)
        make_room(folder)  # even reading needs a little
        self.database = Database(folder / DATABASE_FILE)
        self.clock = Clock(folder, self._last_entry, self._last_edit)
        try:
            is_behind = self.database.needs_upgrade()
            self.settings: Settings = load_settings(folder / SETTINGS_FILE)
            if is_behind:
                self.database.migrate()
            if self.settings.hub.url:
                _make_private(self.paths.settings)
            self.read_identity()
            self.origin = identify(self.database, self.scale_id, self.settings.backup.folder)
        except BaseException:
            self.close()
            raise

    def read_identity(self) -> None:
        with self.database.read() as connection:
            row = next(iter(read_table(connection, identity)), None)
        if row is None:
            raise StorageError(with_restore_advice(_("{file} does not hold a store's data.", file=self.database.path)))
        self.id: str = row.store
        self.scale_id: str = row.scale
        self.scale_name: str = row.name
        self.is_demo: bool = row.is_demo

    @classmethod
    def create(cls, folder: Path, settings: str, is_demo: bool = False) -> "Store":
        """Make a store, or nothing at all. What an interrupted attempt has left is replaced."""
        _refuse_folders_in_place_of_files(StorePaths(folder))
        if not _is_unused(folder):
            raise UserError(f"{folder} already holds a store, or a part of one. Nothing was changed.")

        def remove_files() -> None:
            for name in _FIRST_FILES:
                (folder / name).unlink(missing_ok=True)

        with new_folder(folder):
            remove_files()
            (folder / DATABASE_FILE).touch(PRIVATE, exist_ok=False)  # it will hold the PIN's hash
            try:
                with closing(Database(folder / DATABASE_FILE)) as database:
                    database.migrate()
                    with database.write() as connection:
                        row = {"store": str(uuid.uuid4()), "scale": str(uuid.uuid4()), "is_demo": is_demo}
                        connection.execute(identity.insert(), row)
                write_settings(folder / SETTINGS_FILE, settings)  # last, as a store counts as made once it has them
                return cls(folder)
            except BaseException:
                remove_files()
                raise

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.store.time_zone)

    def now(self) -> datetime:
        return self.clock.now()

    def today(self) -> date:
        return self.local(self.now()).date()

    @property
    def is_copy(self) -> bool:
        """Whether the store was restored or copied, and has not been told that it replaces the original."""
        return self.origin.is_copy

    @property
    def hub_url(self) -> str:
        """The hub that this store may use, or an empty text. A copy may use none."""
        return "" if self.is_copy else self.settings.hub.url

    def mark_copy(self) -> None:
        flag_as_copy(self.database)
        self.origin = identify(self.database, self.scale_id, self.settings.backup.folder)

    def mark_original(self) -> None:
        """Let a copy use the hub and the backup folder. Ask first about its `trial_edits`, which will be sent."""
        origin = self.origin.model_copy(
            update={"scale": self.scale_id, "is_copy": False, "is_replacement": True, "originals_backups": ""}
        )
        copy_alert = alerts.update().where(alerts.c.kind == "store_is_copy", alerts.c.closed.is_(None))
        closing_now = {"closed": self.now(), "closed_by": ""}
        with self.database.write() as connection:
            clear_copy_flag(connection)
            connection.execute(copy_alert, closing_now)
            write_origin(self.folder, origin)
        self.origin = origin

    def count_trial_edits(self) -> int:
        """Count the edits made in this copy that its hub would pass on to the other scales."""
        row = sa.func.coalesce(changes.c.after, changes.c.before)
        is_from_sale = sa.func.coalesce(sa.func.json_extract(row, "$.source"), "").in_(["sale", "doubtful"])
        with self.database.read() as connection:
            first = first_trial_change(connection)
            if first is None or not self.settings.hub.url:
                return 0
            unsent = sa.select(sa.func.count()).where(changes.c.id >= first, changes.c.place.is_(None), ~is_from_sale)
            return connection.execute(unsent).scalar_one()

    def lock_kiosk(self) -> AbstractContextManager[object]:
        return acquire_kiosk_lock(self.folder)

    def close(self) -> None:
        self.database.close()

    def _last_edit(self, until: datetime) -> datetime | None:
        query = sa.select(changes.c.time).where(changes.c.time <= until).order_by(changes.c.time.desc()).limit(1)
        with self.database.read() as connection, suppress(UnreadableValueError):
            edited: datetime | None = connection.scalar(query)
            return edited
        return None

    def _last_entry(self) -> tuple[int, datetime] | None:
        """Return the number and time of the ledger's last entry, unless it is damaged and so may have any time."""
        query = sa.select(ledger).order_by(ledger.c.id.desc()).limit(1)
        with self.database.read() as connection, suppress(UnreadableValueError):
            row = connection.execute(query).first()
            if row and row.hash == entry_hash(row._asdict()):
                return row.id, row.time
        return None
