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
from kiosk.storage.origin import clear_copy_flag, first_trial_change, flag_as_copy, identify, write_origin
from kiosk.storage.schema import alerts, changes, identity, ledger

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
            self.origin = identify(self.database, self.scale_id, self.settings.backup.folder)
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
        origin = self.origin.model_copy(update={"scale": self.scale_id, "is_copy": False, "originals_backups": ""})
        copy_alert = alerts.update().where(alerts.c.kind == "store_is_copy", alerts.c.closed.is_(None))
        closing_now = {"closed": self.now(), "closed_by": ""}
        with self.database.write() as connection:
            clear_copy_flag(connection)
            connection.execute(copy_alert, closing_now)
            write_origin(self.folder, origin)
        self.origin = origin

    def trial_edits(self) -> int:
        """Count the edits made in this copy that its hub would pass on to the other scales."""
        row = sa.func.coalesce(changes.c.after, changes.c.before)
        is_from_sale = sa.func.coalesce(sa.func.json_extract(row, "$.source"), "").in_(["sale", "doubtful"])
        with self.database.read() as connection:
            first = first_trial_change(connection)
            if first is None or not self.settings.hub.url:
                return 0
            unsent = sa.select(sa.func.count()).where(changes.c.id >= first, changes.c.place.is_(None), ~is_from_sale)
            return connection.execute(unsent).scalar_one()

    def as_only_kiosk(self) -> AbstractContextManager[object]:
        return only_kiosk(self.folder)

    def close(self) -> None:
        self.database.close()

    def _last_entry(self) -> tuple[int, datetime] | None:
        query = sa.select(ledger.c.id, ledger.c.time).order_by(ledger.c.id.desc()).limit(1)
        with self.database.read() as connection:
            row = connection.execute(query).first()
        return (row.id, row.time) if row else None
