"""Records a shopper's call for staff, and notices when it has been answered, or when staff have another alert."""

import queue
from collections.abc import Callable

from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import Call, CallChanged, Event
from kiosk.storage.alerts import AlertKind, close_alerts, open_alerts, raise_alert
from kiosk.storage.store import Store

INTERVAL = 0.5


class Calls:
    def __init__(self, store: Store, post: Callable[[Event], None], show_need: Callable[[bool], None]) -> None:
        self.wishes: queue.SimpleQueue[Call] = queue.SimpleQueue()
        self._store = store
        self._post = post
        self._show_need = show_need
        self._is_calling: bool | None = None
        self._is_needed: bool | None = None

    def start(self, supervisor: Supervisor) -> None:
        supervisor.consume(Job("Calls"), self.wishes, self._record)
        supervisor.poll(Job("Alerts"), self._show_alerts, INTERVAL, needs_news=True)

    def _show_alerts(self) -> None:
        kinds = {alert.kind for alert in open_alerts(self._store)}
        if (is_needed := bool(kinds - {AlertKind.CALL})) != self._is_needed:
            self._is_needed = is_needed
            self._show_need(is_needed)
        if (is_calling := AlertKind.CALL in kinds) != self._is_calling:
            self._is_calling = is_calling
            self._post(CallChanged(is_calling))

    def _record(self, wish: Call) -> None:
        try:
            if wish.calling:
                raise_alert(self._store, AlertKind.CALL, wish.about.name if wish.about else "")
            else:
                close_alerts(self._store, AlertKind.CALL, "shopper")
        finally:
            self._is_calling = None  # so that the screen is told what was recorded
