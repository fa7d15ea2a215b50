"""Trains a model version on a store's photos, and puts it live if it passes the gate. This module needs torch."""

import secrets
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kiosk.errors import UserError, describe_error
from kiosk.retraining.dataset import (
    build_job,
    choose_run_photos,
    collect_photos,
    require_live_products,
    require_two_appearances,
    save_folder_photos,
)
from kiosk.retraining.label_files import import_ingredients
from kiosk.retraining.report import render_report
from kiosk.retraining.status import photo_copies_folder, track_training
from kiosk.retraining.unlabelled import MIN_UNLABELLED_PHOTOS, collect_unlabelled
from kiosk.retraining.versions import prune_versions, use_version
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store
from models.files import publish_folder, temp_folder, write_file
from models.pretrained import REPOSITORY
from models.training_record import TrainingRecord
from models.versions import ModelVersion, write_manifest
from training.config import TrainConfig
from training.data.dataset import TrainJob, UnlabelledPhoto
from training.distributed import DistributedEnv
from training.errors import NothingHeldOut
from training.progress import ProgressCallback, TrainPhase, TrainProgress
from training.trainer import Trainer

TEMP_FOLDER_PREFIX = ".training-"


@dataclass(frozen=True)
class RetrainResult:
    """The version that a training made."""

    name: str
    record: TrainingRecord
    is_live: bool
    skipped: list[tuple[Path, str]]  # the files that were not used, each with its cause


def retrain(
    store: Store,
    sources: Sequence[Path],
    config: TrainConfig,
    env: DistributedEnv,
    author: str,
    unlabelled_folders: Sequence[Path] = (),
    on_progress: ProgressCallback = lambda progress: None,
    on_skipped: Callable[[list[tuple[Path, str]]], object] = lambda skipped: None,
) -> RetrainResult:
    """Train on the store's photos, on `sources`, which are labelled folders or label files, and on unlabelled ones.

    `on_skipped` is called before the training begins, while the user can still stop it and correct a mistake.
    """
    work_folder = store.paths.training_work
    with track_training(store, on_progress) as report_progress:
        report_progress(TrainProgress(TrainPhase.READING))
        collected = collect_photos(store, sources, photo_copies_folder(store))
        unlabelled: list[UnlabelledPhoto] = []
        if config.layers.stages:  # the classifier alone learns only from labels
            unlabelled, skipped = collect_unlabelled(store, unlabelled_folders, work_folder / "sale-photos.json")
            collected.skipped += skipped
        require_live_products(store, collected.photos.values())
        sells_anything = any(product.on_sale for product in read_products(store))
        if len(unlabelled) < MIN_UNLABELLED_PHOTOS or not sells_anything:
            require_two_appearances(store, collected.photos.values())
        for source in sources:
            if source.is_dir():
                collected.skipped += import_ingredients(store, source, author)
        on_skipped(collected.skipped)

        photos = choose_run_photos(collected.photos, work_folder / "photos.json")
        job = build_job(store, photos, list(collected.mixed_photos.values()), unlabelled)
        try:
            trainer = Trainer(job, config, env, work_folder, report_progress)
        except NothingHeldOut as error:
            shutil.rmtree(work_folder)
            raise UserError(describe_error(error)) from None
        name, record = _train_version(store, job, trainer)

        passed = record.verdict.passed
        if passed:
            use_version(store, ModelVersion.open(store.paths.model_version(name)), author)
        shutil.rmtree(work_folder)
        write_file(store.paths.training_report(name), render_report(store, name, record).encode())
        prune_versions(store, name)
    return RetrainResult(name, record, is_live=passed, skipped=collected.skipped)


def _train_version(store: Store, job: TrainJob, trainer: Trainer) -> tuple[str, TrainingRecord]:
    """Run the trainer, and add its result to the store's versions. Return the version's name and record."""
    for unfinished in store.paths.models.glob(f"{TEMP_FOLDER_PREFIX}*"):
        shutil.rmtree(unfinished)
    with temp_folder(store.paths.models, TEMP_FOLDER_PREFIX) as folder:
        record = trainer.run(folder, store.now)
        name = f"{record.time:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        write_manifest(folder, name, REPOSITORY, record)
        save_folder_photos(store, job)
        publish_folder(folder, store.paths.model_version(name))
    return name, record
