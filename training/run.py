"""One training, from photos to the files of a model version. What a killed one had finished is not done again."""

import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from models.backbone.session import Backbone, Floats, in_parallel
from models.classifier.moments import RECIPE, Descriptors
from models.classifier.views import VIEWS, embed_views
from models.errors import ModelError
from models.recogniser import Recogniser
from models.record import Point, Record, Verdict
from models.versions import KnownPhoto, write_backbone, write_learned
from training.bench import Bench
from training.candidates import Candidate, TrainedStages
from training.courses import Syllabus, shifts_of
from training.data.labels import randomly_labelled
from training.data.looks import descriptors
from training.data.split import evenly, split
from training.export import checked_agreement
from training.files import Arrays, keep, kept, stacked
from training.gate import Tiles, tiles_for, verdict_on
from training.heads.plan import HeadPlan
from training.heads.run import HeadTraining
from training.job import Job, NothingHeldOut, Photo
from training.progress import Meter, Step, Watch
from training.recipe import Layers, Recipe
from training.selection import Examiner, best
from training.sgd import descend, weights_of
from training.team import Team

# For the time left, in the meter's units: one view's share of an SGD step, and its pass through the trained stages.
COSTS = {Layers.CLASSIFIER: (0.01, 0), Layers.LAST_STAGE: (1.3, 0.2), Layers.TWO_STAGES: (4, 0.7), Layers.ALL: (10, 1)}
STOP_COST, EXPORT_COST = 150, 500
CHECKED_PHOTOS = 15
PHOTOS_A_FILE = 250


class Training:
    def __init__(self, job: Job, recipe: Recipe, team: Team, folder: Path, watch: Watch) -> None:
        """Looks at the photos and splits them."""
        if recipe.batch % team.size:
            raise ModelError(f"A batch of {recipe.batch} cannot be shared evenly by {team.size} processes.")
        self._job, self._photos = job, evenly(job, recipe.most_photos)
        self._rest = sorted(set(job.photos) - set(self._photos), key=lambda photo: photo.id)
        self._recipe = recipe.for_photos(len(self._photos))
        self._step_cost, self._tail_cost = COSTS[recipe.layers]
        self._plan = HeadPlan(job, recipe)
        self._bench, self._meter = Bench(recipe.layers, team, folder), Meter(watch)
        self._views = self._survey()
        self._split = split(job, self._photos, self._views, recipe.seed)
        if not self._split.held_out:
            raise NothingHeldOut
        self._examiner = Examiner(job, self._split, self._bench.backbone, self._bench.weights)
        key = repr((self._recipe, self._split.fingerprint, self._examiner.classes, RECIPE))
        self._folder = folder / f"sgd-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        for stale in set(folder.glob("sgd-*")) - {self._folder}:
            shutil.rmtree(stale)

    def write(self, draft: Path, now: Callable[[], datetime]) -> Record:
        """Fills the folder, all but its manifest. `now` dates the record."""
        curve = self._descend()
        iteration = best(curve).iteration
        arrays = kept(self._stop_file(iteration))
        if arrays is None:
            raise ModelError(f"{self._stop_file(iteration)} was damaged during the training. Train again.")
        chosen = Candidate.of(arrays)
        weights = {**self._bench.weights, **chosen.weights}
        self._meter.count(Step.EXPORTING, 0)
        version = write_backbone(draft, weights)
        samples = [photo.pixels() for photo in self._photos[:CHECKED_PHOTOS]]
        agreement = checked_agreement(version, weights, samples)
        backbone = Backbone(version, threads=1)
        self._meter.count(Step.EXPORTING, EXPORT_COST)
        self._write_learned(draft, chosen, backbone)
        trained = self._examiner.recogniser(chosen, backbone)
        heads = HeadTraining(
            self._plan,
            self._job,
            self._split,
            trained,
            self._recipe,
            self._bench.team,
            self._meter,
            self._folder,
            draft,
        )
        return Record(
            time=now(),
            recipe=asdict(self._recipe),
            device=self._bench.team.describe(),
            fingerprint=self._split.fingerprint,
            descriptors=RECIPE,
            labels=tuple(self._job.labels),
            curve=tuple(curve),
            iteration=iteration,
            agreement=agreement,
            verdict=self._verdict(trained),
            heads=heads.run(),
        )

    def _survey(self) -> dict[str, Descriptors]:
        looks = self._bench.looks
        known = dict(self._job.known_views() if self._recipe.layers is Layers.CLASSIFIER else {})
        new = [photo for photo in self._photos if photo.id not in known]
        seen = {photo.id for photo in new if looks.has(photo)}
        self._meter.expect(VIEWS * (len(new) - len(seen)) + self._work_after(0))
        for photo, found in zip(new, in_parallel(looks.taught_views, new), strict=True):
            known[photo.id] = descriptors(found)
            self._meter.count(Step.LOOKING, VIEWS * (photo.id not in seen))
        return known

    def _work_after(self, iteration: int) -> float:
        recipe, step, tail, photos = self._recipe, self._step_cost, self._tail_cost, len(self._photos)
        stops = sum(each > iteration for each in recipe.stop_iterations)
        ending = EXPORT_COST + photos * (0.4 + 0.6 * tail) + VIEWS * len(self._rest) + self._plan.work
        return (
            (recipe.iterations - iteration) * recipe.batch * step + stops * (STOP_COST + 3.4 * photos * tail) + ending
        )

    def _descend(self) -> list[Point]:
        recipe, examiner, trained = self._recipe, self._examiner, self._split.trained
        as_it_is = stacked(list(in_parallel(self._pretrained_look, self._split.held_out)))
        views = np.stack([self._views[photo.id] for photo in trained])
        unshifted = np.zeros((len(examiner.classes), views.shape[-1]), np.float32)
        start = Candidate({}, unshifted, views, as_it_is["feature"], as_it_is["texture"])
        rows = np.array([examiner.row_of(photo.product) for photo in trained])
        syllabus = Syllabus(recipe, trained, rows, views, examiner.recogniser(start).classifier)
        self._bench.call_for_help(syllabus)
        course, curve = self._bench.course(syllabus), [examiner.point(start, 0, None)]

        def tick(iteration: int) -> None:
            self._meter.count(Step.TRAINING, recipe.batch * self._step_cost)
            self._meter.expect(self._work_after(iteration - 1))

        checkpoint = self._folder / "checkpoint"
        if any(kept(file) is None for file in self._folder.glob("stop-*") if not file.suffix):
            checkpoint.unlink(missing_ok=True)  # a damaged stop can be made again only from the start
        for stop in descend(course, recipe, self._bench.team, checkpoint, tick):
            if not (arrays := kept(self._stop_file(stop.iteration))):
                if stop.is_past:
                    continue
                weights = weights_of(course.network)
                if recipe.layers.stages:
                    candidate = self._stages(weights).candidate(self._split, unshifted)
                else:
                    candidate = replace(start, shifts=shifts_of(syllabus, weights["turns"]))
                keep(self._stop_file(stop.iteration), arrays := candidate.arrays())
                self._meter.count(Step.COMPARING, STOP_COST)
            curve.append(examiner.point(Candidate.of(arrays), stop.iteration, stop.loss))
        return curve

    def _pretrained_look(self, photo: Photo) -> Arrays:
        look = self._bench.looks.taught_view(photo, 0)
        return {name: look[name] for name in ("feature", "texture")}

    def _stages(self, weights: Mapping[str, Floats]) -> TrainedStages:
        return TrainedStages(self._bench, weights, self._meter, self._tail_cost)

    def _write_learned(self, draft: Path, chosen: Candidate, backbone: Backbone) -> None:
        """The photos that SGD never saw are taught to the result as well."""
        held_out, views = self._split.held_out, [chosen.views]
        if chosen.weights:
            views.append(self._stages(chosen.weights).see(held_out, Step.EXPORTING)["views"])
        else:
            views.append(np.stack([self._views[photo.id] for photo in held_out]))
        for start in range(0, len(self._rest), PHOTOS_A_FILE):
            views.append(self._views_by(backbone, self._rest[start : start + PHOTOS_A_FILE]))
        sides = (self._split.trained, False), (held_out, True), (self._rest, True)
        known = [KnownPhoto(photo.id, photo.product, is_unseen) for side, is_unseen in sides for photo in side]
        rows = (self._examiner.row_of(label.code) for label in self._job.labels)
        shifts = [np.zeros_like(chosen.shifts[0]) if row is None else chosen.shifts[row] for row in rows]
        write_learned(draft, known, np.concatenate(views), np.stack(shifts))

    def _views_by(self, backbone: Backbone, photos: Sequence[Photo]) -> Descriptors:
        key = hashlib.sha256(repr((backbone.version.key, [photo.id for photo in photos])).encode()).hexdigest()
        if not (arrays := kept(self._folder / key)):
            found = self._meter.map(
                Step.EXPORTING, lambda photo: embed_views(backbone, photo.pixels())[0], photos, VIEWS
            )
            keep(self._folder / key, arrays := {"views": np.stack(list(found))})
        return arrays["views"]

    def _verdict(self, trained: Recogniser) -> Verdict:
        job, held_out = self._job, self._split.held_out
        live = job.live_without({photo.id for photo in (*held_out, *self._rest)})

        def tiles(recogniser: Recogniser) -> Tiles:
            seen = self._meter.map(Step.COMPARING, lambda photo: recogniser.backbone.embed(photo.pixels()), held_out, 1)
            return tiles_for(job, recogniser, seen)

        doubted = randomly_labelled(job, self._split, self._views)
        return verdict_on(job, self._split, tiles(trained), tiles(live), live.backbone.version.name, doubted)

    def _stop_file(self, iteration: int) -> Path:
        return self._folder / f"stop-{iteration}"
