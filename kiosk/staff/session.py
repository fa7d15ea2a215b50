"""Who is logged in to the staff screens, and whether they may do a thing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from typing import TYPE_CHECKING

from hardware.cameras.camera import Frame
from kiosk.errors import UserError
from kiosk.hub.sales_source import sales_source
from kiosk.messages import _
from kiosk.recognition.second_network import SecondNetworkState
from kiosk.selling.events import Event
from kiosk.selling.view import View
from kiosk.settings.file import load_settings
from kiosk.settings.schema import Settings
from kiosk.staff.permissions import ALLOWED_ROLES, Permission
from kiosk.staff.photos import PhotoService
from kiosk.staff.products import UndoStep
from kiosk.staff.snapshot import CatalogSnapshot, take_snapshot
from kiosk.staff.training import TrainingService
from kiosk.storage import pins
from kiosk.storage.alerts import Alert, close_alerts, read_open_alerts
from kiosk.storage.database import StorageError
from kiosk.storage.pins import Person, Role
from kiosk.storage.store import Store
from models.recogniser import Recogniser

if TYPE_CHECKING:  # a store without a hub does not load the hub's driver
    from kiosk.hub.members import HubMonitor

DEMO_MANAGER = Person("demo", Role.MANAGER)


@dataclass(frozen=True)
class KioskHandle:
    """What the staff screens can see of, and send to, the kiosk that they run in."""

    view: Callable[[], View | None]
    post: Callable[[Event], None]
    newest_frame: Callable[[], Frame | None] | None  # None without a camera
    recogniser: Callable[[], Recogniser | None]
    second_network: Callable[[], SecondNetworkState]


class StaffSession:
    """The login at one set of staff screens, and the state that must outlast a page.

    `authorize` is the only check of permission. The screens' navigator calls it before every job and every other
    guarded action, and the menu offers only what `is_allowed`. The functions that do the work check nothing, so the
    command line calls them too.
    """

    def __init__(self, store: Store, kiosk: KioskHandle | None = None, hub_monitor: "HubMonitor | None" = None) -> None:
        """Pass `kiosk` where the screens run on the scale itself, and `hub_monitor` where the store has a hub."""
        self.store = store
        self.kiosk = kiosk
        self.hub_monitor = hub_monitor
        self.person: Person | None = None
        self.photos = PhotoService(store, kiosk.recogniser if kiosk else lambda: None)
        self.training = TrainingService(store)
        self.sales_source = sales_source(store, hub_monitor.hub if hub_monitor else None)
        self._snapshot: CatalogSnapshot | None = None
        self._undo_steps: list[UndoStep] = []

    # Permission

    def is_allowed(self, permission: Permission) -> bool:
        """Return whether someone is logged in whose role is listed for this permission."""
        return self.person is not None and self.person.role in ALLOWED_ROLES.get(permission, ())

    def authorize(self, permission: Permission) -> None:
        """Raise UserError unless the permission is allowed."""
        if not self.is_allowed(permission):
            raise UserError(_("Only a manager may do that.") if self.person else _("Log in first."))

    @property
    def author(self) -> str:
        """The name under which edits are logged."""
        return self.person.name if self.person else ""

    # Logging in and out

    def needs_pin(self) -> bool:
        """Return whether anyone has a PIN. A database that cannot be read counts as locked."""
        try:
            return bool(pins.read_people(self.store))
        except StorageError:
            return True

    def log_in(self, name: str, pin: str) -> None:
        result = pins.log_in(self.store, name, pin)
        if isinstance(result, Person):
            self.person = result
        elif result.locked_for:
            minutes = ceil(result.locked_for / timedelta(minutes=1))
            raise UserError(_("Too many wrong tries. Try again in {minutes} min.", minutes=minutes))
        else:
            raise UserError(_("That PIN is wrong."))

    def log_in_to_demo(self) -> None:
        """Log in as a manager if this is a demo store in which nobody has a PIN. Otherwise do nothing."""
        if self.store.is_demo and not pins.read_people(self.store):
            self.person = DEMO_MANAGER

    def set_first_pin(self, pin: str) -> None:
        """Give a new store its first manager, and log in as them."""
        if pins.read_people(self.store):
            raise UserError(_("Log in first."))
        pins.set_pin(self.store, pin)
        (self.person,) = pins.read_people(self.store)

    def is_login_revoked(self) -> bool:
        """Return whether the person who is logged in has since been removed, or given another role."""
        if self.person is None or self.person is DEMO_MANAGER:
            return False
        people = pins.read_people(self.store)
        return bool(people) and self.person not in people

    def log_out(self) -> None:
        self.person = None
        self._undo_steps.clear()

    # Undoing the edits made since logging in

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_steps)

    def remember_undo(self, step: UndoStep | None) -> None:
        """Remember how to undo an edit of a product. `step` is None if the edit changed nothing."""
        if step:
            self._undo_steps.append(step)

    def undo(self) -> str:
        """Take back the last edit that was remembered, and return its product's code."""
        step = self._undo_steps.pop()
        step.undo()
        return step.code

    # What the pages show

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def snapshot(self) -> CatalogSnapshot:
        """The catalog as of the last `refresh`."""
        return self._snapshot or self.refresh()

    def refresh(self) -> CatalogSnapshot:
        """Read the catalog again, and the settings too unless a kiosk is running on those that it started with."""
        if self.kiosk is None:
            with suppress(UserError):
                self.store.settings = load_settings(self.store.paths.settings)
        self._snapshot = take_snapshot(self.store, self._snapshot)
        return self._snapshot

    def read_alerts(self) -> list[Alert]:
        """Return this store's open alerts, and in an office also those of the scales that it looks after."""
        alerts = read_open_alerts(self.store)
        if self.hub_monitor:
            alerts += self.hub_monitor.alerts()
        return alerts

    def close_alert(self, alert: Alert) -> None:
        """Close an alert here, or at the hub if it is another scale's."""
        if alert.scale and self.hub_monitor:
            self.hub_monitor.close_alert(alert, self.author)
        else:
            close_alerts(self.store, alert.kind, self.author, alert.subject)
