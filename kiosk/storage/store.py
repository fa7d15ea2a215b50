"""A store is one folder: settings, database, photos and caches."""

import uuid
from contextlib import AbstractContextManager, closing
from datetime import date, datetime
from pathlib import Path

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.files import PRIVATE
from kiosk.settings import Settings
from kiosk.settings_file import SETTINGS_FILE, load_settings
from kiosk.storage.clock import Clock
from kiosk.storage.database import Database
from kiosk.storage.disk import make_room
from kiosk.storage.schema import identity, ledger

DATABASE_FILE = "store.sqlite"


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def only_kiosk(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(folder / "kiosk.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"A kiosk is already running on {folder}.") from None


class Store:
    def __init__(self, folder: Path) -> None:
        if not (folder / DATABASE_FILE).is_file():
            raise UserError(
                f"There is no store in {folder}. Make one with `greengrocer init`, or name one with --store."
            )
        self.folder = folder
        make_room(folder)  # even reading needs a little
        self.database = Database(folder / DATABASE_FILE)
        self.clock = Clock(folder, self._last_entry)
        try:
            is_behind = self.database.is_behind()
            self.settings: Settings = load_settings(folder / SETTINGS_FILE)
            if is_behind:
                self.database.migrate(self.settings.store.time_zone)
            self.read_identity()
        except BaseException:
            self.close()
            raise

    def read_identity(self) -> None:
        with self.database.read() as connection:
            row = connection.execute(sa.select(identity)).first()
        if row is None:
            raise UserError(f"{self.database.path} is empty. Put back a copy of it, or make a store in a new folder.")
        self.id: str = row.store
        self.scale_id: str = row.scale
        self.scale_name: str = row.name
        self.is_demo: bool = row.is_demo

    @classmethod
    def create(cls, folder: Path, settings: str, is_demo: bool = False) -> "Store":
        if any((folder / name).exists() for name in (SETTINGS_FILE, DATABASE_FILE)):
            raise UserError(f"{folder} already holds a store. Nothing was changed.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / DATABASE_FILE).touch(PRIVATE, exist_ok=False)  # it will hold the PIN's hash
        with closing(Database(folder / DATABASE_FILE)) as database:
            database.migrate()
            with database.write() as connection:
                row = {"store": str(uuid.uuid4()), "scale": str(uuid.uuid4()), "is_demo": is_demo}
                connection.execute(identity.insert(), row)
        (folder / SETTINGS_FILE).write_text(settings, "utf-8")
        return cls(folder)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.store.time_zone)

    def now(self) -> datetime:
        return self.clock.now()

    def today(self) -> date:
        return self.local(self.now()).date()

    @property
    def hub_url(self) -> str:
        """The hub that this store may use, or an empty text."""
        return self.settings.hub.url

    def as_only_kiosk(self) -> AbstractContextManager[object]:
        return only_kiosk(self.folder)

    def close(self) -> None:
        self.database.close()

    def _last_entry(self) -> tuple[int, datetime] | None:
        query = sa.select(ledger.c.id, ledger.c.time).order_by(ledger.c.id.desc()).limit(1)
        with self.database.read() as connection:
            row = connection.execute(query).first()
        return (row.id, row.time) if row else None
