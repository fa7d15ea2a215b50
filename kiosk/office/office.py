"""The staff screens' way to the store: who is logged in, what there is to see, and the desks that change it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from hardware.cameras.camera import Frame
from kiosk.errors import Message, UserError, say
from kiosk.office import clock
from kiosk.office.backups import BackupDesk
from kiosk.office.installer import Installer
from kiosk.office.markdowns import MarkdownDesk
from kiosk.office.photos import PhotoDesk
from kiosk.office.price_lists import PriceListDesk
from kiosk.office.products import ProductDesk
from kiosk.office.sales import SalesDesk
from kiosk.office.snapshot import Snapshot, take_snapshot
from kiosk.office.training import TrainingDesk
from kiosk.reports.books import Books
from kiosk.selling.events import Event
from kiosk.selling.view import View
from kiosk.settings import Settings
from kiosk.settings_file import SETTINGS_FILE, load_settings
from kiosk.storage import pins
from kiosk.storage.alerts import Alert, close_alerts, open_alerts
from kiosk.storage.database import StorageError
from kiosk.storage.pins import Person, Role
from kiosk.storage.store import Store
from models.recogniser import Recogniser

if TYPE_CHECKING:
    from kiosk.office.chain import ChainDesk


@dataclass(frozen=True)
class Counter:
    """The kiosk, where staff are at it."""

    view: Callable[[], View | None]
    post: Callable[[Event], None]
    newest_frame: Callable[[], Frame | None] | None
    recogniser: Callable[[], Recogniser | None]


class Office:
    def __init__(self, store: Store, counter: Counter | None = None, chain: "ChainDesk | None" = None) -> None:
        self.store, self.counter, self.chain = store, counter, chain
        self.person: Person | None = None
        self._snapshot: Snapshot | None = None
        self.products = ProductDesk(store, self.author)
        self.markdowns = MarkdownDesk(store, self.author)
        self.price_lists = PriceListDesk(store, self.author)
        self.photos = PhotoDesk(store, self.author, counter.recogniser if counter else lambda: None)
        self.training = TrainingDesk(store, self.author, lambda: self.is_manager)
        self._books = Books(store, chain.hub if chain else None)
        self.sales = SalesDesk(self._books, self._require_manager)
        self.backups = BackupDesk(store, self._require_manager)

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def snapshot(self) -> Snapshot:
        return self._snapshot or self.refresh()

    def refresh(self) -> Snapshot:
        if self.counter is None:  # a kiosk keeps the settings that it started with
            with suppress(UserError):
                self.store.settings = load_settings(self.store.folder / SETTINGS_FILE)
        self._snapshot = take_snapshot(self.store, self._snapshot)
        return self._snapshot

    def author(self) -> str:
        if self.person is None:
            raise UserError(say("Log in first."))
        return self.person.name

    @property
    def is_manager(self) -> bool:
        return self.person is not None and self.person.role is Role.MANAGER

    @cached_property
    def installer(self) -> Installer:
        return Installer(self.store, self._require_manager)

    def people(self) -> list[Person]:
        return pins.read_people(self.store)

    def needs_pin(self) -> bool:
        """Return whether anyone has a PIN. A database that cannot say counts as locked."""
        try:
            return bool(self.people())
        except StorageError:
            return True

    def log_in(self, name: str, pin: str) -> None:
        answer = pins.log_in(self.store, name, pin)
        if isinstance(answer, Person):
            self.person = answer
        elif answer.locked_for:
            minutes = -(-answer.locked_for // timedelta(minutes=1))
            raise UserError(say("Too many wrong tries. Try again in {minutes} min.", minutes=minutes))
        else:
            raise UserError(say("That PIN is wrong."))

    def walk_in(self) -> bool:
        """Only into a demo store that nobody has given a PIN."""
        if self.store.is_demo and not self.people():
            self.person = Person("demo", Role.MANAGER)
        return self.person is not None

    def log_out(self) -> None:
        self.person = None
        self.products.forget_steps()

    def set_first_pin(self, pin: str) -> None:
        if self.people():
            raise UserError(say("Log in first."))
        pins.set_pin(self.store, pin)
        (self.person,) = self.people()

    def set_person(self, name: str, is_manager: bool, pin: str) -> None:
        self._require_manager()
        pins.set_pin(self.store, pin, Person(name, Role.MANAGER if is_manager else Role.STAFF))

    def remove_person(self, name: str) -> None:
        self._require_manager()
        pins.remove_person(self.store, name)

    def alerts(self) -> list[Alert]:
        return open_alerts(self.store) + (self.chain.alerts() if self.chain else [])

    def close_alert(self, alert: Alert) -> None:
        if alert.scale and self.chain:
            self.chain.close_alert(alert, self.author())
        else:
            close_alerts(self.store, alert.kind, self.author(), alert.subject)

    def pc_time(self) -> datetime:
        return clock.pc_time(self.store)

    def later_sale(self, time: datetime) -> datetime | None:
        return clock.later_sale(self.store, time)

    def set_time(self, time: datetime | None) -> None:
        clock.set_time(self.store, time, self.author())

    def check_ledger(self) -> tuple[int, list[Message], list[Message]]:
        """Return how many entries it has, what is wrong with it, and what limits the check."""
        from kiosk.office.audit import audit, describe

        self._require_manager()
        verdict = audit(self._books)
        return verdict.entries, list(map(describe, verdict.breaks)), verdict.notes

    def _require_manager(self) -> None:
        if not self.is_manager:
            raise UserError(say("Only a manager may do that."))
