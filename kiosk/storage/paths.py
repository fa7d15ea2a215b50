"""The name of every file and folder in a store.

Use `store.paths` with an open store, and `StorePaths(folder)` with a folder alone. Nothing here creates a file.
"""

from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

RESTORE_DRAFT_PREFIX = ".restoring-"
REPLACED_STORE_PREFIX = "replaced-"
# The names in a store's folder that are reserved for the store, with all that is inside them. Each path below must
# match one, so that a user's export cannot overwrite it. Only `backups` and `screenshots` are left open.
_RESERVED_NAMES = (
    "store*.sqlite*",
    "settings.toml",
    "ledger.head",
    "*.state",
    "*.lock",
    "photos",
    "models",
    "cache",
    f"{REPLACED_STORE_PREFIX}*[0-9]",
    ".*",
)


@dataclass(frozen=True)
class StorePaths:
    """The layout of a store's folder. `StorePaths(Path())` gives the same paths, relative to any store."""

    folder: Path

    def owns(self, name: str) -> bool:
        """Return whether the folder holds a store, even a damaged one, and this name in it is reserved."""
        if not any(fnmatchcase(name.lower(), pattern) for pattern in _RESERVED_NAMES):
            return False
        return any(marker.exists() for marker in (self.database, self.ledger_head, self.clock_state))

    def resolve_setting(self, path_setting: str) -> Path:
        """Return the path that a setting names. It may begin with `~`, or be relative to the store's folder."""
        return self.folder / Path(path_setting).expanduser()

    # Settings and database

    @property
    def settings(self) -> Path:
        return self.folder / "settings.toml"

    @property
    def database(self) -> Path:
        return self.folder / "store.sqlite"

    @property
    def database_wal(self) -> Path:
        """SQLite's write-ahead log, which holds the latest commits."""
        return self.folder / "store.sqlite-wal"

    @property
    def database_shm(self) -> Path:
        """SQLite's index of its write-ahead log."""
        return self.folder / "store.sqlite-shm"

    @property
    def database_journal(self) -> Path:
        """SQLite's rollback journal, which exists only until the database is in WAL mode."""
        return self.folder / "store.sqlite-journal"

    def database_before_upgrade(self, revision: str) -> Path:
        """Return the copy of the database that an upgrade from `revision` keeps."""
        return self.folder / f"store-{revision}.sqlite"

    # Small state files, which must be readable while the database is locked or damaged

    @property
    def ledger_head(self) -> Path:
        """The number and hash of the ledger's last entry."""
        return self.folder / "ledger.head"

    @property
    def clock_state(self) -> Path:
        """The latest time that the store has seen."""
        return self.folder / "clock.state"

    @property
    def origin_state(self) -> Path:
        """Where the store was last opened, and whether it is a copy."""
        return self.folder / "origin.state"

    @property
    def future_days_state(self) -> Path:
        """When each folder of sale photos that is dated in the future was first seen."""
        return self.folder / "future-days.state"

    # Photos

    @property
    def photos(self) -> Path:
        return self.folder / "photos"

    @property
    def examples(self) -> Path:
        """The folder of the photos that products are recognised by."""
        return self.photos / "examples"

    def example_photo(self, example_id: str) -> Path:
        subfolder = example_id[:2]  # keeps each folder small
        return self.examples / subfolder / f"{example_id}.jpg"

    @property
    def pictures(self) -> Path:
        """The folder of the pictures that staff chose for tiles."""
        return self.photos / "pictures"

    def picture(self, name: str) -> Path:
        return self.pictures / name

    @property
    def sale_photos(self) -> Path:
        """The folder of the photos taken at sales, with one subfolder for each day."""
        return self.photos / "sales"

    def sale_photo(self, sale_id: str, day: date) -> Path:
        return self.sale_photos / day.isoformat() / f"{sale_id}.jpg"

    def find_sale_photo_days(self) -> list[Path]:
        """Return the existing folders of sale photos, oldest first. Each is named by its ISO date."""
        return sorted(self.sale_photos.glob("????-??-??"))

    def find_sale_photos(self) -> list[Path]:
        return list(self.sale_photos.glob("????-??-??/*.jpg"))

    def photo_index(self, key: str) -> Path:
        """Return the database that photo search keeps for the model with this key."""
        return self.photos / f"codes-{key}.sqlite"

    # Trained models

    @property
    def models(self) -> Path:
        return self.folder / "models"

    def model_version(self, name: str) -> Path:
        """Return the folder of a model version."""
        return self.models / name

    def training_report(self, name: str) -> Path:
        """Return the report of the training that made a model version."""
        return self.models / f"{name}.html"

    # Caches, which may be deleted at any time

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    def model_cache(self, cache_name: str) -> Path:
        """Return the folder of what was computed with one model."""
        return self.cache / cache_name

    def feature_cache(self, cache_name: str) -> Path:
        return self.model_cache(cache_name) / "features.sqlite"

    def classifier_cache(self, cache_name: str) -> Path:
        return self.model_cache(cache_name) / "classifier.safetensors"

    @property
    def best_photos(self) -> Path:
        """The example that stands for each product on its tile."""
        return self.cache / "best-photos.json"

    @property
    def training_work(self) -> Path:
        """The folder of a running or interrupted training."""
        return self.cache / "training"

    @property
    def training_status(self) -> Path:
        return self.cache / "training.json"

    @property
    def training_stop(self) -> Path:
        """The file whose presence asks a running training to stop."""
        return self.cache / "training.stop"

    @property
    def training_log(self) -> Path:
        return self.cache / "training.log"

    # Backups and restores

    @property
    def default_backups(self) -> Path:
        """The folder of the nightly backups until a manager chooses another."""
        return self.folder / "backups"

    def backup_temp_list(self, instance: str) -> Path:
        """Return the file that lists the temporary files of the latest backup by this instance of the store."""
        return self.folder / f".backup-{instance}"

    def restore_draft(self, timestamp: str) -> Path:
        """Return the folder into which a restore unpacks its backup."""
        return self.folder / f"{RESTORE_DRAFT_PREFIX}{timestamp}"

    def find_restore_drafts(self) -> list[Path]:
        return sorted(self.folder.glob(f"{RESTORE_DRAFT_PREFIX}*"))

    def replaced_store(self, timestamp: str) -> Path:
        """Return the folder into which a restore moves the store that it replaces."""
        return self.folder / f"{REPLACED_STORE_PREFIX}{timestamp}"

    def find_replaced_stores(self) -> list[Path]:
        return sorted(self.folder.glob(f"{REPLACED_STORE_PREFIX}[0-9]*"))

    # The demo

    @property
    def screenshots(self) -> Path:
        """The folder into which the demo saves pictures of its screen."""
        return self.folder / "screenshots"

    # Locks, each of which lets one process at a time do its job

    @property
    def kiosk_lock(self) -> Path:
        return self.folder / "kiosk.lock"

    @property
    def backup_lock(self) -> Path:
        return self.folder / "backup.lock"

    @property
    def edits_lock(self) -> Path:
        return self.folder / "edits.lock"

    @property
    def import_lock(self) -> Path:
        return self.folder / "import.lock"

    @property
    def learning_lock(self) -> Path:
        return self.folder / "learning.lock"

    @property
    def models_lock(self) -> Path:
        return self.folder / "models.lock"

    @property
    def sync_lock(self) -> Path:
        return self.folder / "sync.lock"

    @property
    def training_lock(self) -> Path:
        return self.folder / "training.lock"
