"""Starting and following a training, and choosing among the models that came of them."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from kiosk.errors import UserError
from kiosk.i18n import Localizer
from kiosk.messages import LazyString, _
from kiosk.recognition.fitting import Progress
from kiosk.retraining import status, versions
from kiosk.retraining.export_dataset import export_photos
from kiosk.retraining.summary import TrainingSummary, summarise_training
from kiosk.retraining.versions import VersionInfo, VersionStatus
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.model_choices import models_folder
from kiosk.storage.store import Store
from models.training_record import TrainingRecord


@dataclass(frozen=True)
class Overview:
    can_train: bool
    is_running: bool
    is_unfinished: bool
    news: str  # how far it is, or why it failed
    versions: list[VersionInfo]  # newest first


class TrainingDesk:
    def __init__(self, store: Store, author: Callable[[], str], is_manager: Callable[[], bool]) -> None:
        self._store, self._author, self._is_manager = store, author, is_manager
        self._process: subprocess.Popen[bytes] | None = None
        self._listed: tuple[object, list[VersionInfo]] = None, []

    def overview(self) -> Overview:
        is_starting = self._process is not None and self._process.poll() is None
        activity = status.read_status(self._store)
        if is_starting and not activity.is_running:
            activity = status.TrainingStatus(is_running=True)
        elif self._process and self._process.returncode and not (activity.failure or activity.progress):
            activity = replace(activity, failure=_("The training could not start. See {file}", file=self._log))
        news = (
            status.describe_progress(activity.progress)
            if activity.is_running and activity.progress
            else activity.failure
        )
        stamp = changes_fingerprint(self._store, "model_choices"), sorted(models_folder(self._store).glob("[!.]*"))
        if stamp != self._listed[0]:  # checking every file takes a second
            self._listed = stamp, versions.list_versions(self._store)[::-1]
        return Overview(status.can_train(), activity.is_running, bool(activity.progress), news, self._listed[1])

    def start(self) -> None:
        """In a process of its own, which goes on when staff log out."""
        if self.overview().is_running:
            raise UserError(_("A training is already running."))
        command = [sys.executable, "-P", "-m", "kiosk", "train", f"--store={self._store.folder}"]
        self._log.parent.mkdir(exist_ok=True)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, f"--author={self._author()}"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def stop(self) -> None:
        status.request_stop(self._store)

    def export_photos(self, parent: Path, progress: Progress) -> Path:
        self._author()
        return export_photos(self._store, parent, progress)

    def import_model(self, source: Path, progress: Progress) -> LazyString:
        return versions.import_version(self._store, source, self._author(), progress)[1]

    def may_use(self, listed: VersionInfo) -> bool:
        if listed.is_live or listed.status is VersionStatus.DAMAGED:
            return False
        return listed.status is not VersionStatus.REFUSED or self._is_manager()

    def use(self, listed: VersionInfo, progress: Progress) -> None:
        if not self.may_use(listed):
            raise UserError(_("Only a manager may do that."))
        versions.use_version(self._store, versions.find_version(self._store, listed.name), self._author(), progress)

    def findings(self, record: TrainingRecord) -> TrainingSummary:
        return summarise_training(self._store, record)

    def chart(self, localizer: Localizer, record: TrainingRecord) -> bytes:
        from kiosk.retraining.report import draw_training_chart

        return draw_training_chart(localizer, record)

    def save_report(self, name: str, record: TrainingRecord, folder: Path) -> Path:
        from kiosk.retraining.report import write_report

        write_report(self._store, name, record, file := folder / f"{name}.html")
        return file

    def save_model(self, name: str, folder: Path) -> Path:
        return versions.export_version(versions.find_version(self._store, name), folder)

    @property
    def _log(self) -> Path:
        return self._store.folder / "cache" / "training.log"
