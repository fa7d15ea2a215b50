"""Trains on a store's photos, and puts the result live if the gate lets it. Only this imports torch, by `training`."""

import json
import secrets
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from kiosk.catalog.appearances import group_by_appearance, kind_of, produce_rows
from kiosk.catalog.kinds import all_kinds
from kiosk.errors import UserError, say
from kiosk.files import write_durably
from kiosk.learning.fitting import Fitter, appearances_of, silently
from kiosk.learning.live import live_trained_version
from kiosk.reports.training.page import report_page
from kiosk.retraining.photos import gather, keep_for_next_time, usable_examples
from kiosk.retraining.sheets import take_recipes
from kiosk.retraining.status import announced, work_folder
from kiosk.retraining.versions import prune, report_file, use_version
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.model_choices import models_folder
from kiosk.storage.store import Store
from models.backbone.session import Backbone
from models.classifier.moments import Descriptors
from models.pretrained import REPOSITORY, pretrained_version
from models.recogniser import Recogniser
from models.record import Label, Record, Thing
from models.versions import ModelVersion, drafting, publish, write_manifest
from training.job import Job, Mixture, NothingHeldOut, Photo
from training.progress import Status, Step, Watch
from training.recipe import Recipe
from training.run import Training
from training.team import Team

MOST_NEW = 0.1  # the share of new photos at which a stopped training begins again


@dataclass(frozen=True)
class Outcome:
    name: str
    record: Record
    is_live: bool
    skipped: list[tuple[Path, str]]


def retrain(
    store: Store,
    folders: Sequence[Path],
    recipe: Recipe,
    team: Team,
    author: str,
    watch: Watch = lambda _: None,
    tell_skipped: Callable[[list[tuple[Path, str]]], object] = lambda _: None,
) -> Outcome:
    work = work_folder(store)
    with announced(store, watch) as tell:
        tell(Status(Step.READING))
        try:
            found = gather(store, folders, work / "photos")
            for folder in filter(Path.is_dir, folders):
                found.skipped += take_recipes(store, folder, author)
            tell_skipped(found.skipped)  # while a slip can still be mended
            job = _job(store, _as_before(found.photos, work / "photos.json"), list(found.mixtures.values()))
            training = Training(job, recipe, team, work, tell)
        except NothingHeldOut:
            shutil.rmtree(work)
            too_few = say(
                "No product has photos to spare for testing a new model. That takes three or more, "
                "from at least two teachings or sales. Teach some products again, with other pieces."
            )
            raise UserError(too_few) from None
        for unfinished in models_folder(store).glob(".training-*"):
            shutil.rmtree(unfinished)
        with drafting(models_folder(store), ".training-") as draft:
            record = training.write(draft, store.now)
            name = f"{record.time:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
            write_manifest(draft, name, REPOSITORY, record)
            keep_for_next_time(store, [*(each for each in job.photos if each.source), *job.mixtures])
            publish(draft, models_folder(store) / name)
        version = ModelVersion.open(models_folder(store) / name)
        if is_live := not record.verdict.objections:
            use_version(store, version, author)
        shutil.rmtree(work)
        write_durably(report_file(store, name), report_page(store, name, record).encode())
        prune(store, name)
    return Outcome(name, record, is_live, found.skipped)


def _as_before(photos: Mapping[str, Photo], file: Path) -> list[Photo]:
    """A few photos from sales since a training was stopped do not undo its work. They are taught to its result."""
    try:
        before = TypeAdapter(list[str]).validate_json(file.read_bytes())
    except (OSError, ValueError):
        before = []
    new = photos.keys() - before
    if (
        not photos.keys() >= set(before)
        or len(new) > MOST_NEW * len(before)
        or any(photos[each].source for each in new)
    ):
        file.write_text(json.dumps(before := sorted(photos)))
    return [photos[each] for each in before]


def _job(store: Store, photos: Sequence[Photo], mixtures: Sequence[Mixture]) -> Job:
    language, pictured = store.settings.store.language, {photo.product for photo in photos}
    pictured = pictured.union(*(each.products for each in mixtures))
    # Goods that are out of season come back.
    products = [each for each in read_products(store) if each.on_sale or each.code in pictured]
    appearances, live = appearances_of(products, language), live_trained_version(store)

    def live_without(held_out: Collection[str]) -> Recogniser:
        later = {each.id for each in usable_examples(store)} - {photo.id for photo in photos}
        return Fitter.live(store, threads=1).without({*held_out, *later}, appearances, silently)

    def known_views() -> dict[str, Descriptors]:
        fitter = Fitter(store, Backbone(pretrained_version(), threads=1))
        cached = fitter.use_features(lambda features: features.views([photo.id for photo in photos]))
        return {name: views for name, (_, views) in cached.items()}

    kinds = {each: kind_of(each, language) for each in products if each.code in pictured}
    labels = [Label(code=each.code, name=each.name, kind=kind.id if kind else None) for each, kind in kinds.items()]
    learned = {photo.id for photo in live.photos if not photo.held_out} if live else set()
    things, recipes = (
        _things(products, language),
        {each.code: each.ingredients for each in products if each.ingredients},
    )
    return Job(
        photos, appearances, labels, produce_rows(), live_without, learned, known_views, things, mixtures, recipes
    )


def _things(products: Sequence[Product], language: str) -> list[Thing]:
    """Varieties are one thing: part of an apple does not show which apple it is."""
    groups = defaultdict[str, list[list[Product]]](list)
    for group in group_by_appearance(products, language):
        kind = kind_of(group[0], language)
        groups[kind.family if kind else group[0].code].append(group)
    return [
        Thing(
            name=next(iter(all_kinds()[key].names[language]), key) if own[1:] else own[0][0].name,
            codes=tuple(each.code for group in own for each in group),
        )
        for key, own in groups.items()
    ]
