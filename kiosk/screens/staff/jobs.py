"""Runs the office's work off the screen's thread, one job at a time."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from kiosk.errors import UserError, explain

log = logging.getLogger(__name__)

PATIENCE = 3.0


class Jobs(QObject):
    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = 0
        self._turn = threading.Lock()
        self._finished.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def start(
        self, work: Callable[[], object], done: Callable[[Any], object], failed: Callable[[object], object]
    ) -> None:
        def run() -> None:
            with self._turn:
                try:
                    outcome = done, work()
                except Exception as error:
                    if not isinstance(error, UserError | ValueError | OSError):
                        log.exception("A job of the staff screens failed")
                    outcome = failed, explain(error)
                self._finished.emit(outcome)

        self.pending += 1
        threading.Thread(target=run, name="Staff", daemon=True).start()

    def wait(self) -> None:
        """Not for a search of the ports or a long teaching: what they have written is whole at any moment."""
        if self._turn.acquire(timeout=PATIENCE):
            self._turn.release()

    def _finish(self, outcome: tuple[Callable[[object], object], object]) -> None:
        self.pending -= 1
        outcome[0](outcome[1])
