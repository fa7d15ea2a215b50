"""A store's model versions: listing, choosing, carrying and clearing them."""

import shutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from kiosk.errors import Message, UserError, say
from kiosk.files import disk_full, naming_full_disk, saving, zip_members
from kiosk.learning.fitting import Fitter, Progress, cache_name, silently
from kiosk.learning.live import known_photos, live_trained_version, matching_codes, photos_known_with
from kiosk.storage.catalog import read_products
from kiosk.storage.database import StorageError
from kiosk.storage.disk import spare_bytes
from kiosk.storage.examples import example_photo, read_examples
from kiosk.storage.model_choices import models_folder, read_choices, record_choice
from kiosk.storage.store import Store
from models.archive import FILES, pack, unpack
from models.backbone.quantise import int8_file
from models.backbone.session import Backbone
from models.cache import delete_cached
from models.errors import DamagedModel, ModelError
from models.heads.regions import classes_file
from models.pretrained import NAME as PRETRAINED
from models.pretrained import pretrained_version
from models.record import Record
from models.versions import MANIFEST, ModelVersion, drafting, publish

KEPT_NEWEST, KEPT_CHOSEN = 5, 2
MOST_NAMED = 5
EXPORTED = "greengrocer-model-"


class Standing(StrEnum):
    PRETRAINED = "pretrained"
    PASSED = "passed"
    REFUSED = "refused"
    DAMAGED = "damaged"


@dataclass(frozen=True)
class Listed:
    name: str
    is_live: bool
    standing: Standing
    record: Record | None = None


def report_file(store: Store, name: str) -> Path:
    return models_folder(store) / f"{name}.html"


def list_versions(store: Store) -> list[Listed]:
    """Oldest first."""
    live = live_trained_version(store)
    listed = [Listed(PRETRAINED, live is None, Standing.PRETRAINED)]
    for folder in _folders(store):
        try:
            record = (live if live and live.folder == folder else ModelVersion.open(folder).verified()).record
        except ModelError:
            record = None
        standing = (
            Standing.DAMAGED if not record else Standing.REFUSED if record.verdict.objections else Standing.PASSED
        )
        listed.append(Listed(folder.name, bool(live and live.folder == folder), standing, record))
    return listed


def find_version(store: Store, name: str) -> ModelVersion:
    """By its name, or as `pretrained`, `live` or `previous`."""
    if name in ("live", "previous"):
        live = live_trained_version(store)
        here = {folder.name for folder in _folders(store)} | {PRETRAINED}
        history = [each for each in dict.fromkeys([*read_choices(store), PRETRAINED]) if each in here]
        found = history[history.index(live.name if live else PRETRAINED) + (name == "previous") :]
        if not found:
            raise UserError("No other model has been live in this store.")
        name = found[0]
    if name in (Standing.PRETRAINED, PRETRAINED):
        return pretrained_version()
    if (folder := models_folder(store) / name) not in _folders(store):
        raise UserError(f'This store has no model "{name}". `greengrocer model list` shows those that it has.')
    try:
        return ModelVersion.open(folder).verified()
    except DamagedModel as error:
        raise _damaged(name, error) from None


def use_version(store: Store, version: ModelVersion, author: str, progress: Progress = silently) -> None:
    """It is fitted and loaded first, so that a running kiosk finds it ready, and sound."""
    Fitter(store, Backbone(version, threads=1)).recogniser(progress)
    record_choice(store, version.name, author)


def import_version(store: Store, source: Path, author: str, progress: Progress = silently) -> tuple[Listed, Message]:
    """It goes live if it passed its gate, knows products of this store, and forgets none."""
    with naming_full_disk(store.folder), drafting(models_folder(store)) as draft:
        unpack(source := _model_in(source), draft)
        try:
            new = ModelVersion.open(draft).verified()
        except DamagedModel as error:
            raise _damaged(str(source), error) from None
        if not new.record or new.name == PRETRAINED:
            raise UserError(say("{file} is not a trained model.", file=source))
        folder = models_folder(store) / new.name
        here = next((each for each in list_versions(store) if each.name == new.name), None)
        if here and here.standing is Standing.DAMAGED:
            shutil.rmtree(folder)
        if not folder.exists():
            if spare_bytes(store.folder) < 0:  # its caches are yet to come, and the ledger needs the rest
                raise disk_full(store.folder)
            publish(draft, folder)
    version, products = find_version(store, new.name), read_products(store)
    lost = known_photos(store).keys() - photos_known_with(store, version).keys()
    if here and here.is_live:
        outcome = say("The model {name} is in use.", name=new.name)
    elif new.record.verdict.objections:
        outcome = say("The model {name} was added. It is not in use, as it was refused.", name=new.name)
    elif not matching_codes(store, version, products):
        outcome = say(
            "The model {name} was added. It is not in use, as it knows none of these products.", name=new.name
        )
    elif names := ", ".join([each.name for each in products if each.on_sale and each.code in lost][:MOST_NAMED]):
        outcome = say(
            "The model {name} was added. It is not in use, as it would forget {names}.", name=new.name, names=names
        )
    else:
        try:
            with naming_full_disk(store.folder):
                use_version(store, version, author, progress)
        except (OSError, StorageError):
            if not here:  # the disk is full, and the ledger needs the room back
                shutil.rmtree(folder)
                _delete_caches(store, version, _readable(_folders(store)))
            raise
        outcome = say("The model {name} is in use.", name=new.name)
    prune(store, new.name)
    return next(each for each in list_versions(store) if each.name == new.name), outcome


def export_version(version: ModelVersion, place: Path) -> Path:
    file = place / f"{EXPORTED}{version.name}.zip" if place.is_dir() else place
    with saving(file, _is_exported_model) as draft:
        pack(version, draft)
    return file


def _is_exported_model(file: Path) -> bool:
    # At the top of the zip: a backup holds the same names in its folder of models.
    return set(FILES) <= set(zip_members(file))


def prune(store: Store, spared: str) -> None:
    """Old versions go, with their caches and the photos that only they had."""
    folders, live = _folders(store), live_trained_version(store)
    names = {spared, live and live.name, *read_choices(store)[:KEPT_CHOSEN]}
    old = [folder for folder in folders[:-KEPT_NEWEST] if folder.name not in names]
    if not old:
        return
    kept = [pretrained_version(), *_readable([folder for folder in folders if folder not in old])]
    needed = {each.id for each in read_examples(store)}.union(*map(_photos_of, kept))
    for version in _readable(old):
        for photo in _photos_of(version) - needed:
            example_photo(store, photo).unlink(missing_ok=True)
        _delete_caches(store, version, kept)
    for folder in old:
        shutil.rmtree(folder)
        report_file(store, folder.name).unlink(missing_ok=True)


def _delete_caches(store: Store, version: ModelVersion, kept: list[ModelVersion]) -> None:
    """Delete a version's caches, unless it shares its network with one that stays."""
    if all(version.key != other.key for other in (pretrained_version(), *kept)):
        shutil.rmtree(store.folder / "cache" / cache_name(version), ignore_errors=True)
        for cached in int8_file(version), classes_file(version):
            delete_cached(cached)


def _photos_of(version: ModelVersion) -> set[str]:
    things = version.record.heads.things if version.record else None
    return {photo.id for photo in version.photos}.union(things.mixtures if things else ())


def _folders(store: Store) -> list[Path]:
    """Their names begin with their time."""
    return sorted(each for each in models_folder(store).glob("[!.]*") if each.is_dir())


def _readable(folders: list[Path]) -> list[ModelVersion]:
    found = []
    for folder in folders:
        try:
            if (version := ModelVersion.open(folder)).photos:
                found.append(version)
        except ModelError:
            continue
    return found


def _model_in(source: Path) -> Path:
    """Staff may point at a whole USB stick."""
    if not source.is_dir() or (source / MANIFEST).exists():
        return source
    manifests = (each for pattern in ("models/[!.]*/", "*/models/[!.]*/") for each in source.glob(pattern + MANIFEST))
    found = [*(each.parent for each in manifests), *source.glob(f"{EXPORTED}*.zip")]
    if not found:
        raise UserError(say("{folder} holds no trained model.", folder=source))
    return max(found, key=lambda each: each.name.removeprefix(EXPORTED))


def _damaged(name: str, error: DamagedModel) -> UserError:
    return UserError(
        say("{name} is damaged, in {file}. The model in use stays as it is.", name=name, file=error.path.name)
    )
