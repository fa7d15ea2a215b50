"""One training, from photos to the files of a model version.

1. The pretrained network embeds every photo, and the photos are split (`data`).
2. Both networks together give each photo its targets (`distillation`).
3. SGD trains the last stages or the classifier (`sgd`, `tasks`), and each checkpoint is scored (`evaluate`).
4. The best checkpoint is exported (`export`), and compared with the live model (`gate`).
5. The heads are trained on its outputs (`heads`).

An interrupted training does not repeat what it had finished. Its work folder holds:

    looks-LAYERS-VERSION/   the activation cache
    sgd-KEY/                one run, named by a hash of its config and data
        checkpoint          the state that SGD resumes from
        stop-ITERATION      each checkpoint's candidate
        ...                 the states of the heads, and the descriptors of photos that SGD did not see
"""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.backbone import Backbone, parallel_map
from models.classifier.descriptors import FEATURE_VERSION, VIEWS_PER_PHOTO, Descriptors, embed_views
from models.errors import ModelError
from models.training_record import CurvePoint, GateResult, TrainingRecord
from models.versions import VersionPhoto, write_learned
from training.arrays import load_arrays, save_arrays
from training.config import Layers, TrainConfig
from training.data.activations import PretrainedContext, to_descriptors
from training.data.dataset import ProductPhoto, TrainJob, balanced_subset, split_photos
from training.distillation import ask_teacher, labels_as_targets
from training.distributed import DistributedEnv
from training.errors import NothingHeldOut, TrainingProblem
from training.evaluate import (
    Candidate,
    Evaluator,
    Scores,
    best_checkpoint,
    class_rows,
    fit_trained,
    stack_descriptors,
    to_curve_point,
)
from training.export import export_backbone
from training.gate import run_gate
from training.heads.pipeline import HeadPlan, HeadTrainer
from training.progress import ProgressCallback, ProgressMeter, TrainPhase
from training.sgd import Task, copy_weights, train
from training.tasks import ClassifierTask, TrainSet, create_task

EXPORT_CHECK_PHOTOS = 15
PHOTOS_PER_CACHE_FILE = 250
KEY_LENGTH = 16


class ViewCost(NamedTuple):
    """The work for one view, in the progress meter's units. It serves only to estimate the time left."""

    training: float  # its share of an SGD iteration
    inference: float  # its pass through the trained stages


VIEW_COSTS = {
    Layers.CLASSIFIER: ViewCost(training=0.01, inference=0),
    Layers.LAST_STAGE: ViewCost(training=1.3, inference=0.2),
    Layers.TWO_STAGES: ViewCost(training=4, inference=0.7),
    Layers.ALL: ViewCost(training=10, inference=1),
}
CHECKPOINT_COST = 150
EXPORT_COST = 500


class Trainer:
    """Runs one training in the primary process. Creating it embeds and splits the photos, and `run` does the rest."""

    def __init__(
        self, job: TrainJob, config: TrainConfig, env: DistributedEnv, work_folder: Path, on_progress: ProgressCallback
    ) -> None:
        if config.batch_size % env.world_size:
            raise ModelError(TrainingProblem.UNEVEN_BATCH, batch_size=config.batch_size, world_size=env.world_size)
        self._job = job
        self._env = env
        self._photos = balanced_subset(job, config.max_photos)
        # Photos beyond the config's limit are neither trained on nor scored, but are taught to the result.
        self._surplus_photos = sorted(set(job.photos) - set(self._photos), key=lambda photo: photo.id)
        self._config = config.for_photo_count(len(self._photos) + len(job.unlabelled_photos))
        self._view_cost = VIEW_COSTS[config.layers]
        self._head_plan = HeadPlan(job, config)
        self._pretrained = PretrainedContext(config.layers, env.gpu, work_folder)
        self._meter = ProgressMeter(on_progress)

        self._pretrained_descriptors = self._embed_photos()
        self._split = split_photos(job, self._photos, self._pretrained_descriptors, config.seed)
        trained = self._split.trained
        self._trained_descriptors = stack_descriptors(self._pretrained_descriptors[photo.id] for photo in trained)
        self._classifier = fit_trained(job, trained, self._trained_descriptors)
        if config.layers.stages:
            self._distillation = ask_teacher(
                job, self._split, self._classifier, config.layers, self._pretrained, self._meter
            )
        else:
            self._distillation = labels_as_targets(self._split, self._classifier)
        if not (self._split.held_out or self._distillation.held_out_unlabelled):
            raise NothingHeldOut
        self._evaluator = Evaluator(
            job, self._split, self._distillation, self._pretrained, self._meter, self._view_cost.inference
        )

        self._run_folder = work_folder / f"sgd-{self._run_key()}"
        for stale_folder in set(work_folder.glob("sgd-*")) - {self._run_folder}:
            shutil.rmtree(stale_folder)

    def run(self, output_folder: Path, now: Callable[[], datetime]) -> TrainingRecord:
        """Train, and write all of a version's files but its manifest. Return the record for that manifest."""
        baseline = self._evaluator.pretrained_candidate(self._trained_descriptors)
        curve, scores = self._train_and_score(baseline)
        iteration = best_checkpoint(curve).iteration
        candidate = self._load_candidate(iteration)
        if candidate is None:
            raise ModelError(TrainingProblem.DAMAGED_CHECKPOINT, path=self._candidate_file(iteration))

        self._meter.advance(TrainPhase.EXPORTING, 0)
        weights = {**self._pretrained.weights, **candidate.weights}
        check_photos = [photo.load() for photo in self._distillation.photos[:EXPORT_CHECK_PHOTOS]]
        version, agreement = export_backbone(weights, output_folder, check_photos)
        backbone = Backbone(version, threads=1)
        self._meter.advance(TrainPhase.EXPORTING, EXPORT_COST)
        self._write_descriptors(output_folder, candidate, backbone)
        exported_at = now()

        recogniser = self._evaluator.fit_recogniser(candidate, backbone)
        gate_result = self._compare_with_live(baseline, pretrained=scores[0], trained=scores[iteration])
        heads = HeadTrainer(
            plan=self._head_plan,
            job=self._job,
            split=self._split,
            recogniser=recogniser,
            config=self._config,
            env=self._env,
            meter=self._meter,
            run_folder=self._run_folder,
            output_folder=output_folder,
        ).run()
        return TrainingRecord(
            time=exported_at,
            recipe=self._config.as_options(),
            device=self._env.describe(),
            fingerprint=self._split.fingerprint,
            descriptors=FEATURE_VERSION,
            labels=tuple(self._job.labels),
            curve=tuple(curve),
            iteration=iteration,
            similarity_offset=candidate.similarity_offset,
            agreement=agreement,
            verdict=gate_result,
            heads=heads,
        )

    def _embed_photos(self) -> dict[str, Descriptors]:
        """Return the pretrained network's descriptors by photo ID, and fill the activation cache on the way."""
        cache = self._pretrained.cache
        descriptors: dict[str, Descriptors] = {}
        if self._config.layers is Layers.CLASSIFIER:  # the stages need activations, which the store does not have
            descriptors |= self._job.load_cached_descriptors()
        missing = [photo for photo in self._photos if photo.id not in descriptors]
        uncached = {photo.id for photo in missing if photo not in cache}
        self._meter.set_remaining(VIEWS_PER_PHOTO * len(uncached) + self._work_after(0))
        for photo, views in zip(missing, parallel_map(cache.all_views, missing), strict=True):
            descriptors[photo.id] = to_descriptors(views)
            self._meter.advance(TrainPhase.EMBEDDING, VIEWS_PER_PHOTO if photo.id in uncached else 0)
        return descriptors

    def _train_and_score(self, baseline: Candidate) -> tuple[list[CurvePoint], dict[int, Scores]]:
        """Run SGD, and save each checkpoint's candidate. Return the curve and the scores, from iteration 0 on."""
        evaluator = self._evaluator
        train_set = TrainSet(
            config=self._config,
            photos=self._distillation.photos,
            targets=self._distillation.targets,
            branches=self._distillation.branches,
            descriptors=self._trained_descriptors,
            classifier=self._classifier,
        )
        if self._env.world_size > 1:  # `run_worker` receives this
            jpegs = {photo.id: photo.file.read_bytes() for photo in train_set.photos if isinstance(photo, ProductPhoto)}
            self._env.broadcast((train_set, jpegs))
        task = create_task(train_set, self._pretrained, self._env)
        scores = {0: evaluator.score(baseline)}
        curve = [to_curve_point(scores[0], iteration=0, loss=None)]

        resume_file = self._run_folder / "checkpoint"
        if self._has_damaged_candidate():  # it can be made again only by training from the start
            resume_file.unlink(missing_ok=True)
        for checkpoint in train(task, self._config, self._env, resume_file, self._report_iteration):
            candidate = self._load_candidate(checkpoint.iteration)
            if candidate is None:
                if checkpoint.is_past:
                    continue
                candidate = self._create_candidate(task, baseline)
                save_arrays(self._candidate_file(checkpoint.iteration), candidate.to_arrays())
                self._meter.advance(TrainPhase.EVALUATING, CHECKPOINT_COST)
            scores[checkpoint.iteration] = evaluator.score(candidate)
            curve.append(to_curve_point(scores[checkpoint.iteration], checkpoint.iteration, checkpoint.loss))
        return curve, scores

    def _create_candidate(self, task: Task, baseline: Candidate) -> Candidate:
        if isinstance(task, ClassifierTask):
            return replace(baseline, shifts=task.mean_shifts())
        return self._evaluator.backbone_candidate(copy_weights(task.network), baseline)

    def _candidate_file(self, iteration: int) -> Path:
        return self._run_folder / f"stop-{iteration}"

    def _load_candidate(self, iteration: int) -> Candidate | None:
        arrays = load_arrays(self._candidate_file(iteration))
        return Candidate.from_arrays(arrays) if arrays else None

    def _has_damaged_candidate(self) -> bool:
        files = map(self._candidate_file, self._config.checkpoint_iterations)
        return any(file.exists() and load_arrays(file) is None for file in files)

    def _write_descriptors(self, output_folder: Path, candidate: Candidate, backbone: Backbone) -> None:
        """Write what a kiosk fits its classifier from: every photo's descriptors, and every label's shift.

        The photos that SGD never saw are included, and so are taught to the result.
        """
        held_out = self._split.held_out
        descriptors = [candidate.descriptors]
        if candidate.weights:
            descriptors.append(self._evaluator.held_out_descriptors(candidate.weights))
        else:
            descriptors.append(stack_descriptors(self._pretrained_descriptors[photo.id] for photo in held_out))
        for start in range(0, len(self._surplus_photos), PHOTOS_PER_CACHE_FILE):
            chunk = self._surplus_photos[start : start + PHOTOS_PER_CACHE_FILE]
            descriptors.append(self._embed_surplus(backbone, chunk))

        photos = [VersionPhoto(photo.id, photo.product, held_out=False) for photo in self._split.trained]
        photos += [VersionPhoto(photo.id, photo.product, held_out=True) for photo in (*held_out, *self._surplus_photos)]

        shifts = np.zeros((len(self._job.labels), candidate.shifts.shape[1]), np.float32)
        class_row = class_rows(self._job, self._split.trained)
        for row, label in enumerate(self._job.labels):
            if label.code in class_row:
                shifts[row] = candidate.shifts[class_row[label.code]]
        write_learned(output_folder, photos, np.concatenate(descriptors), shifts)

    def _embed_surplus(self, backbone: Backbone, photos: Sequence[ProductPhoto]) -> Descriptors:
        """Return the trained backbone's descriptors of these photos, from a file if an earlier run saved them."""
        cache_file = self._run_folder / _sha256(repr((backbone.version.cache_key, [photo.id for photo in photos])))
        if cached := load_arrays(cache_file):
            return cached["views"]

        def embed(photo: ProductPhoto) -> Descriptors:
            descriptors, _ = embed_views(backbone, photo.load())
            return descriptors

        descriptors = np.stack(list(self._meter.map(TrainPhase.EXPORTING, embed, photos, VIEWS_PER_PHOTO)))
        save_arrays(cache_file, {"views": descriptors})
        return descriptors

    def _compare_with_live(self, baseline: Candidate, *, pretrained: Scores, trained: Scores) -> GateResult:
        """Put a candidate through the gate. Neither it nor the live recogniser is taught the held-out photos."""
        evaluator = self._evaluator
        live = self._job.fit_live_without({photo.id for photo in (*self._split.held_out, *self._surplus_photos)})
        is_pretrained = live.backbone.version.cache_key == self._pretrained.backbone.version.cache_key
        return run_gate(
            self._job,
            self._split,
            trained=trained,
            live=evaluator.score(baseline, live) if is_pretrained else evaluator.score_recogniser(live),
            pretrained=pretrained,
            live_name=live.backbone.version.name,
            descriptors=self._pretrained_descriptors,
        )

    def _run_key(self) -> str:
        """Return a hash of all that decides this run's results. A run resumes only under the same hash."""
        unlabelled = [photo.id for photo in self._job.unlabelled_photos]
        data = self._split.fingerprint, unlabelled, self._job.appearances
        return _sha256(repr((self._config.as_options(), data, FEATURE_VERSION)))[:KEY_LENGTH]

    def _report_iteration(self, iteration: int) -> None:
        self._meter.advance(TrainPhase.TRAINING, self._config.batch_size * self._view_cost.training)
        self._meter.set_remaining(self._work_after(iteration - 1))

    def _work_after(self, iteration: int) -> float:
        """Estimate the work that is left after so many iterations."""
        config = self._config
        cost = self._view_cost
        photo_count = len(self._photos)
        training = (config.iterations - iteration) * config.batch_size * cost.training
        # A fifth of the photos are held out. A checkpoint runs two views of each of those, and four of the others.
        checkpoints_left = sum(checkpoint > iteration for checkpoint in config.checkpoint_iterations)
        evaluation = checkpoints_left * (CHECKPOINT_COST + 3.6 * photo_count * cost.inference)
        export = EXPORT_COST + 0.8 * photo_count * cost.inference
        surplus = VIEWS_PER_PHOTO * len(self._surplus_photos)
        return training + evaluation + export + surplus + self._head_plan.work


def run_worker(env: DistributedEnv) -> None:
    """Take part in SGD as a process other than the primary one. It is sent the photos, and needs no store."""
    train_set, jpegs = env.broadcast()
    with tempfile.TemporaryDirectory() as scratch:
        work_folder = Path(scratch)
        photos = []
        for photo in train_set.photos:
            if isinstance(photo, ProductPhoto):
                photo = replace(photo, file=work_folder / photo.id)
                photo.file.write_bytes(jpegs.pop(photo.id))
            photos.append(photo)
        pretrained = PretrainedContext(train_set.config.layers, env.gpu, work_folder)
        task = create_task(replace(train_set, photos=photos), pretrained, env)
        for _ in train(task, train_set.config, env, resume_file=work_folder / "unused"):
            pass


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
