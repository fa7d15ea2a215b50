"""Carries the live model version, and the one to go back to, to the hub and from it."""

import time
from pathlib import Path

from filelock import FileLock, Timeout

from kiosk.chain.photos import RECHECK
from kiosk.storage.hub.connection import Hub
from kiosk.storage.hub.files import HubFiles, Pause
from kiosk.storage.hub.shared_files import shared_versions, use_model
from kiosk.storage.model_choices import models_folder
from kiosk.storage.store import Store
from models.errors import DamagedModel
from models.pretrained import NAME as PRETRAINED
from models.versions import MANIFEST, ModelVersion, drafting, publish

MAX_SHARED_VERSIONS = 2  # versions; `prune_models` in the hub's checks.sql keeps as many


class VersionCarrier:
    def __init__(self, store: Store, hub: Hub, pause: Pause = lambda: None) -> None:
        self.files = HubFiles(store, hub, pause)
        self._store = store
        self._settled: tuple[list[str], float] = [], 0

    def step(self) -> bool:
        """Returns whether there is more to do at once."""
        state = shared_versions(self._store), time.monotonic() // RECHECK
        if state != self._settled and (versions := state[0]):
            folders = [models_folder(self._store) / name for name in versions[:MAX_SHARED_VERSIONS]]
            try:
                lock = FileLock(self._store.folder / "models.lock").acquire(blocking=False)
            except Timeout:
                return False  # another program on this store is carrying them
            with lock:
                awaited = [each for each in folders if each.name != PRETRAINED and not self._carry(each)]
            if not awaited:
                self.files.prune_models()
                self._settled = state
        return False

    def _carry(self, folder: Path) -> bool:
        """Returns whether it is at both ends. The manifest goes last, and says that all files are there."""
        if not self.files.whole([folder / MANIFEST]):
            if not folder.exists():
                return False
            for name in *ModelVersion.open(folder).verified().checksums, MANIFEST:
                self.files.send(folder / name)
        elif not folder.exists():
            self._fetch(folder)
        use_model(self._store, folder.name)
        return True

    def _fetch(self, folder: Path) -> None:
        from kiosk.retraining.versions import prune

        with drafting(folder.parent) as draft:
            try:
                self.files.fetch(folder / MANIFEST, draft / MANIFEST)
                for name in (version := ModelVersion.open(draft)).checksums:
                    self.files.fetch(folder / name, draft / name)
                version.verified()
            except (DamagedModel, FileNotFoundError):
                self.files.discard_damaged_model(folder.name)  # a scale that has it whole then sends it again
                raise
            publish(draft, folder)
        prune(self._store, folder.name)
