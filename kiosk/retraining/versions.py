"""Lists, chooses, imports, exports and prunes a store's model versions."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from kiosk.errors import UserError
from kiosk.files import disk_full_error, report_full_disk, zip_members
from kiosk.messages import LazyString, _
from kiosk.recognition.fitting import Fitter, cache_name
from kiosk.recognition.live_model import (
    count_known_photos,
    count_photos_with_version,
    live_trained_version,
    matching_product_codes,
)
from kiosk.recognition.progress import Progress, no_progress
from kiosk.storage.catalog import read_products
from kiosk.storage.database import StorageError
from kiosk.storage.disk import spare_bytes
from kiosk.storage.model_choices import read_model_choices, record_model_choice
from kiosk.storage.photos import read_examples
from kiosk.storage.store import Store
from kiosk.storage.user_files import save_user_file
from models.backbone import Backbone, int8_graph_path
from models.cache import delete_cached
from models.errors import DamagedModelError, ModelError
from models.files import publish_folder, temp_folder
from models.heads.mixed import class_weights_path
from models.pretrained import PRETRAINED_NAME, pretrained_version
from models.training_record import TrainingRecord
from models.versions import MANIFEST_FILE, REQUIRED_FILES, ModelVersion, pack_version, unpack_version

# Pruning spares so many of the newest versions, and so many of those that were last live.
KEEP_NEWEST = 5
KEEP_LAST_CHOSEN = 2
MAX_FORGOTTEN_NAMED = 5
EXPORT_PREFIX = "greengrocer-model-"


class VersionStatus(StrEnum):
    """Whether a version can be used, and what its gate decided."""

    PRETRAINED = "pretrained"
    PASSED = "passed"
    REFUSED = "refused"
    DAMAGED = "damaged"


@dataclass(frozen=True)
class VersionInfo:
    """One row of the list of a store's versions."""

    name: str
    is_live: bool
    status: VersionStatus
    record: TrainingRecord | None = None  # None for the pretrained version and for damaged ones


def list_versions(store: Store) -> list[VersionInfo]:
    """Return the pretrained version and then the store's own, oldest first. Every file is checked."""
    live = live_trained_version(store)
    versions = [VersionInfo(PRETRAINED_NAME, is_live=live is None, status=VersionStatus.PRETRAINED)]
    for folder in _version_folders(store):
        is_live = live is not None and live.folder == folder
        record = live.record if live and is_live else _read_verified_record(folder)
        if record is None:
            status = VersionStatus.DAMAGED
        elif record.verdict.passed:
            status = VersionStatus.PASSED
        else:
            status = VersionStatus.REFUSED
        versions.append(VersionInfo(folder.name, is_live, status, record))
    return versions


def find_version(store: Store, name: str) -> ModelVersion:
    """Open and verify a version by its name, or by the word `pretrained`, `live` or `previous`."""
    if name == "live":
        name = _live_name(store)
    elif name == "previous":
        name = _previous_name(store)
    if name in ("pretrained", PRETRAINED_NAME):
        return pretrained_version()
    folder = store.paths.model_version(name)
    if folder not in _version_folders(store):
        raise UserError(
            _('This store has no model "{name}". `greengrocer model list` shows those that it has.', name=name)
        )
    return _open_verified(folder, name)


def use_version(store: Store, version: ModelVersion, author: str, progress: Progress = no_progress) -> None:
    """Put a version live. It is loaded and fitted first, so that a running kiosk finds it working and ready."""
    Fitter(store, Backbone(version, threads=1)).build_recogniser(progress)
    record_model_choice(store, version.name, author)


def import_version(
    store: Store, source: Path, author: str, progress: Progress = no_progress
) -> tuple[VersionInfo, LazyString]:
    """Add a version from a file or a folder. Return it, and a sentence that says whether it is now in use.

    It goes live if it passed its gate, knows products of this store, and would forget none.
    """
    version, before = _add_version(store, _find_import(source))
    was_live = before is not None and before.is_live
    obstacle = None if was_live else _why_not_live(store, version)
    if not was_live and not obstacle:
        try:
            with report_full_disk(store.folder):
                use_version(store, version, author, progress)
        except (OSError, StorageError):
            if before is None:  # the disk is full, and the ledger needs the room back
                shutil.rmtree(version.folder)
                _delete_caches(store, version, remaining=_open_readable(_version_folders(store)))
            raise
    prune_versions(store, version.name)
    imported = next(info for info in list_versions(store) if info.name == version.name)
    return imported, obstacle or _("The model {name} is in use.", name=version.name)


def export_version(version: ModelVersion, destination: Path) -> Path:
    """Save a version as one zip file, and return that file. `destination` is the file, or a folder for it."""
    file = destination / f"{EXPORT_PREFIX}{version.name}.zip" if destination.is_dir() else destination
    with save_user_file(file, _is_exported_model) as temp:
        pack_version(version, temp)
    return file


def prune_versions(store: Store, spared_name: str) -> None:
    """Delete old versions, with their reports, their caches and the photos that nothing else needs."""
    folders = _version_folders(store)
    spared_names = {spared_name, _live_name(store), *read_model_choices(store)[:KEEP_LAST_CHOSEN]}
    old_folders = [folder for folder in folders[:-KEEP_NEWEST] if folder.name not in spared_names]
    if not old_folders:
        return

    remaining = _open_readable([folder for folder in folders if folder not in old_folders])
    needed_photos = {example.id for example in read_examples(store)}
    for version in remaining:
        needed_photos |= _photo_ids(version)
    for version in _open_readable(old_folders):
        for photo_id in _photo_ids(version) - needed_photos:
            store.paths.example_photo(photo_id).unlink(missing_ok=True)
        _delete_caches(store, version, remaining)
    for folder in old_folders:
        shutil.rmtree(folder)
        store.paths.training_report(folder.name).unlink(missing_ok=True)


def delete_outdated_reports(store: Store) -> None:
    """Delete the saved reports that show a photo which has been forgotten. `model report` writes a new one."""
    for report in store.paths.models.glob("*.html"):
        example_ids = re.findall(rb'data-example="(\w+)"', report.read_bytes())
        if not all(store.paths.example_photo(example_id.decode()).exists() for example_id in example_ids):
            report.unlink(missing_ok=True)


def _version_folders(store: Store) -> list[Path]:
    """Return the folders of the store's versions, oldest first. Their names begin with their time."""
    return sorted(path for path in store.paths.models.glob("[!.]*") if path.is_dir())


def _live_name(store: Store) -> str:
    live = live_trained_version(store)
    return live.name if live else PRETRAINED_NAME


def _previous_name(store: Store) -> str:
    """Return the name of the version that was live before the present one, of those that the store still has."""
    available = {folder.name for folder in _version_folders(store)} | {PRETRAINED_NAME}
    newest_first = [name for name in dict.fromkeys([*read_model_choices(store), PRETRAINED_NAME]) if name in available]
    index = newest_first.index(_live_name(store)) + 1
    if index == len(newest_first):
        raise UserError("No other model has been live in this store.")
    return newest_first[index]


def _open_verified(folder: Path, shown_name: str) -> ModelVersion:
    try:
        return ModelVersion.open(folder).verify()
    except DamagedModelError as error:
        raise UserError(
            _("{name} is damaged, in {file}. The model in use stays as it is.", name=shown_name, file=error.path.name)
        ) from None


def _read_verified_record(folder: Path) -> TrainingRecord | None:
    try:
        return ModelVersion.open(folder).verify().record
    except ModelError:
        return None


def _open_readable(folders: Sequence[Path]) -> list[ModelVersion]:
    """Open those of these versions whose manifest and list of photos can be read."""
    versions = []
    for folder in folders:
        with suppress(ModelError):
            version = ModelVersion.open(folder)
            version.load_photos()
            versions.append(version)
    return versions


def _find_import(source: Path) -> Path:
    """Return the model that `source` means. Staff may choose a whole USB stick, and then its newest model is meant."""
    if not source.is_dir() or (source / MANIFEST_FILE).exists():
        return source
    manifests = [*source.glob(f"models/[!.]*/{MANIFEST_FILE}"), *source.glob(f"*/models/[!.]*/{MANIFEST_FILE}")]
    models = [manifest.parent for manifest in manifests]
    models += source.glob(f"{EXPORT_PREFIX}*.zip")
    if not models:
        raise UserError(_("{folder} holds no trained model.", folder=source))
    return max(models, key=lambda path: path.name.removeprefix(EXPORT_PREFIX))


def _add_version(store: Store, source: Path) -> tuple[ModelVersion, VersionInfo | None]:
    """Unpack a version into the store, unless it is there and intact. Also return how it was listed before, if so."""
    with report_full_disk(store.folder), temp_folder(store.paths.models) as temp:
        unpack_version(source, temp)
        unpacked = _open_verified(temp, str(source))
        if not unpacked.record or unpacked.name == PRETRAINED_NAME:
            raise UserError(_("{file} is not a trained model.", file=source))
        folder = store.paths.model_version(unpacked.name)
        before = next((info for info in list_versions(store) if info.name == unpacked.name), None)
        if before and before.status is VersionStatus.DAMAGED:
            shutil.rmtree(folder)
        if not folder.exists():
            if spare_bytes(store.folder) < 0:  # its caches are yet to come, and the ledger needs the rest
                raise disk_full_error(store.folder)
            publish_folder(temp, folder)
    return find_version(store, unpacked.name), before


def _why_not_live(store: Store, version: ModelVersion) -> LazyString | None:
    """Return why an imported version must not go live by itself, or None if it may."""
    if version.record and not version.record.verdict.passed:
        return _("The model {name} was added. It is not in use, as it was refused.", name=version.name)
    products = read_products(store)
    if version.photos and not matching_product_codes(store, version, products):
        return _("The model {name} was added. It is not in use, as it knows none of these products.", name=version.name)
    lost_codes = count_known_photos(store).keys() - count_photos_with_version(store, version).keys()
    forgotten = [product.name for product in products if product.on_sale and product.code in lost_codes]
    if forgotten:
        return _(
            "The model {name} was added. It is not in use, as it would forget {names}.",
            name=version.name,
            names=", ".join(forgotten[:MAX_FORGOTTEN_NAMED]),
        )
    return None


def _is_exported_model(file: Path) -> bool:
    # The files must be at the top of the zip, since a backup holds the same names in its folder of models.
    return set(REQUIRED_FILES) <= set(zip_members(file))


def _photo_ids(version: ModelVersion) -> set[str]:
    """Return the IDs of all the photos that a version was trained on or taught, mixed ones included."""
    photo_ids = {photo.id for photo in version.photos}
    if version.record and version.record.heads.things:
        photo_ids.update(version.record.heads.things.mixtures)
    return photo_ids


def _delete_caches(store: Store, version: ModelVersion, remaining: Sequence[ModelVersion]) -> None:
    """Delete a version's caches, unless it shares its network with the pretrained version or a remaining one."""
    if any(version.cache_key == other.cache_key for other in (pretrained_version(), *remaining)):
        return
    shutil.rmtree(store.paths.model_cache(cache_name(version)), ignore_errors=True)
    delete_cached(int8_graph_path(version))
    delete_cached(class_weights_path(version))
