"""Starts a training from the staff screens, follows it, and says who may put a model version live."""

import subprocess
import sys
from dataclasses import dataclass, replace

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.retraining import status, versions
from kiosk.retraining.versions import VersionInfo, VersionStatus
from kiosk.staff.permissions import Permission
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.store import Store


@dataclass(frozen=True)
class TrainingOverview:
    """What the training page shows."""

    can_train: bool
    is_running: bool
    is_unfinished: bool
    message: str  # how far the training is, or why it failed
    versions: list[VersionInfo]  # newest first


class TrainingService:
    """Runs `greengrocer train` in a process of its own, which goes on when staff log out."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._process: subprocess.Popen[bytes] | None = None
        self._versions: list[VersionInfo] = []
        self._versions_key: object = None

    def start(self, author: str) -> None:
        if self.overview().is_running:
            raise UserError(_("A training is already running."))
        command = [sys.executable, "-P", "-m", "kiosk", "train", f"--store={self._store.folder}", f"--author={author}"]
        log_file = self._store.paths.training_log
        log_file.parent.mkdir(exist_ok=True)
        with log_file.open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def overview(self) -> TrainingOverview:
        """Return the state of the store's training, whoever started it, and the store's model versions."""
        current = self._read_status()
        message = (
            status.describe_progress(current.progress) if current.is_running and current.progress else current.failure
        )
        return TrainingOverview(
            can_train=status.can_train(),
            is_running=current.is_running,
            is_unfinished=bool(current.progress),
            message=message,
            versions=self._list_versions(),
        )

    def _read_status(self) -> status.TrainingStatus:
        """Read the training's status, allowing for a process of ours that has not written one."""
        is_alive = self._process is not None and self._process.poll() is None
        current = status.read_status(self._store)
        if is_alive and not current.is_running:
            return status.TrainingStatus(is_running=True)
        has_failed = self._process is not None and bool(self._process.returncode)
        if has_failed and not (current.failure or current.progress):
            failure = _("The training could not start. See {file}", file=self._store.paths.training_log)
            return replace(current, failure=failure)
        return current

    def _list_versions(self) -> list[VersionInfo]:
        """Return the versions, newest first. They are cached, as verifying every file takes a second."""
        folders = sorted(self._store.paths.models.glob("[!.]*"))
        key = (changes_fingerprint(self._store, "model_choices"), folders)
        if key != self._versions_key:
            self._versions = list(reversed(versions.list_versions(self._store)))
            self._versions_key = key
        return self._versions


def can_go_live(version: VersionInfo) -> bool:
    return not version.is_live and version.status is not VersionStatus.DAMAGED


def permission_to_use(version: VersionInfo) -> Permission:
    """Return the permission that it takes to put a version live."""
    return Permission.USE_REFUSED_MODEL if version.status is VersionStatus.REFUSED else Permission.TRAIN
