"""Plans the heads that a store's photos allow, trains them on the chosen backbone, and evaluates them.

The mixed-platter head and the photo-search head share their labels, which are the job's label groups, and their data.
The ingredient head learns from the photos of the job's dishes.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, cycle, islice
from pathlib import Path
from statistics import fmean

import numpy as np

from models.heads.grid import HeadSession
from models.heads.ingredients import IngredientDetector
from models.heads.mixed import suppress_overlaps
from models.recogniser import Recogniser
from models.training_record import (
    HASHING_HEAD_FILE,
    INGREDIENT_HEAD_FILE,
    MIXED_HEAD_FILE,
    HeadsRecord,
    IngredientHeadRecord,
    LabelGroup,
    MultiLabelHeadsRecord,
)
from training.arrays import Array, Arrays
from training.config import TrainConfig
from training.data.dataset import DataSplit, ProductPhoto, TrainJob
from training.distillation import TEACHER_COST
from training.distributed import DistributedEnv
from training.evaluate import predict
from training.export import export_head
from training.gate import is_loss
from training.heads.base import Head, HeadFactory, run_head, train_head
from training.heads.hashing import HashingHead
from training.heads.ingredients import IngredientHead
from training.heads.inputs import (
    PlatterLayout,
    PlatterSampler,
    Sampler,
    embed_samples,
    jittered_sample,
    word_vectors,
)
from training.heads.ssgrl import SsgrlHead
from training.heads.trays import embed_trays, ingredient_vectors, region_targets
from training.progress import ProgressMeter, TrainPhase

SAMPLES_PER_ITERATION = 5
SAMPLES_PER_LABEL = 40
MAX_SAMPLES = 4000
VIEWS_PER_DISH_PHOTO = 4
# For so many training platters, one single and one mixed platter are made of the held-out photos.
TRAINING_SAMPLES_PER_TEST_SAMPLE = 8
MIN_TEST_SAMPLES = 4

# The warning's threshold keeps false alarms on the held-out photos this rare. It has limits, as some may be mixed.
FALSE_ALARM_RATE = 0.01
MIN_THRESHOLD = 0.5
MAX_THRESHOLD = 0.8
MIN_VISIBLE_SHARE = 0.5  # of a dish's photos that must show an ingredient, for a tray to be checked for it
DISH_RANKING_WEIGHT = 0.5  # of the ingredient head's logits, where they are added to the classifier's

# In the progress meter's units.
SAMPLE_COST = 1.25  # with its share of the test samples
ITERATION_COST = 1.0


class HeadPlan:
    """The labels, word vectors and sample counts of the heads to be trained.

    It is made before the backbone is trained, so that a text tower that fails stops the training at once.
    """

    def __init__(self, job: TrainJob, config: TrainConfig) -> None:
        self.label_groups = _pictured_label_groups(job) if config.head_iterations else []
        self.dishes = _pictured_dishes(job) if config.head_iterations else {}
        self.ingredients = list(dict.fromkeys(chain.from_iterable(self.dishes.values())))

        self.group_words = word_vectors(job.teacher, [_group_prompts(job, group) for group in self.label_groups])
        english_names = [job.english_ingredients.get(name, name) for name in self.ingredients]
        self.ingredient_words = (
            ingredient_vectors(job.teacher, english_names) if english_names else np.empty(0, np.float32)
        )

        usual_samples = SAMPLES_PER_ITERATION * config.head_iterations
        max_samples = min(MAX_SAMPLES, 2 * usual_samples)
        head_count = 0
        self.platter_samples = 0
        self.dish_samples = 0
        dish_photos = 0
        if self.label_groups:
            head_count += 2
            self.platter_samples = min(max_samples, max(usual_samples, SAMPLES_PER_LABEL * len(self.label_groups)))
        if self.dishes:
            head_count += 1
            dish_products = set(chain.from_iterable(self.dishes))
            dish_photos = sum(photo.product in dish_products for photo in job.photos)
            self.dish_samples = min(max_samples, VIEWS_PER_DISH_PHOTO * dish_photos)
        sampling = SAMPLE_COST * (self.platter_samples + self.dish_samples)
        self.work = sampling + TEACHER_COST * dish_photos + head_count * ITERATION_COST * config.head_iterations

        # This hash names the heads' resume files, so that a head resumes only with the same labels.
        groups = [(group.name, group.codes) for group in self.label_groups]
        mixed_photos = [(photo.id, photo.products) for photo in job.mixed_photos]
        self.key = hashlib.sha256(repr((groups, self.dishes, mixed_photos)).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class HeadTrainer:
    """Trains the planned heads, and writes their ONNX files into `output_folder`."""

    plan: HeadPlan
    job: TrainJob
    split: DataSplit
    recogniser: Recogniser  # the trained one, which is not taught the held-out photos
    config: TrainConfig
    env: DistributedEnv
    meter: ProgressMeter
    run_folder: Path
    output_folder: Path

    def run(self) -> HeadsRecord:
        """Train, and return what the manifest records of the heads."""
        return HeadsRecord(
            things=self._train_platter_heads() if self.plan.label_groups and self.split.held_out else None,
            dishes=self._train_ingredient_head() if self.plan.dishes else None,
        )

    def _train_platter_heads(self) -> MultiLabelHeadsRecord:
        """Train the mixed-platter head and the photo-search head, and set the threshold of the warning."""
        plan = self.plan
        label_of = {code: label for label, group in enumerate(plan.label_groups) for code in group.codes}
        mixed_photos = []
        for photo in self.job.mixed_photos:
            mixed_photos.append((photo, {label_of[code] for code in photo.products}))
        sampler = PlatterSampler(_group_by_label(self.split.trained, label_of), mixed_photos)
        data = self._embed([sampler.sample] * plan.platter_samples, len(plan.label_groups))
        ssgrl = self._train_and_export(MIXED_HEAD_FILE, partial(SsgrlHead, plan.group_words), data)
        hashing = self._train_and_export(HASHING_HEAD_FILE, HashingHead, data)

        data = self._embed(self._held_out_platters(label_of), len(plan.label_groups))
        outputs = run_head(ssgrl, data)
        is_mixed = data["labels"].sum(1) > 1
        second_probabilities = _second_label_probabilities(outputs)
        threshold = np.quantile(second_probabilities[~is_mixed], 1 - FALSE_ALARM_RATE)
        threshold = float(np.clip(threshold, MIN_THRESHOLD, MAX_THRESHOLD))
        mixed_metrics = ssgrl.metrics(outputs, data)
        if is_mixed.any():
            mixed_metrics["caught"] = float((second_probabilities[is_mixed] > threshold).mean())
        return MultiLabelHeadsRecord(
            labels=tuple(plan.label_groups),
            warns_above=threshold,
            mixtures={photo.id: photo.products for photo in self.job.mixed_photos},
            mixed_figures=mixed_metrics,
            search_figures=hashing.metrics(run_head(hashing, data), data),
        )

    def _held_out_platters(self, label_of: dict[str, int]) -> list[Sampler]:
        """Return samplers of single held-out photos, and as many of platters that are composed of two."""
        held_out = self.split.held_out
        count = max(MIN_TEST_SAMPLES, self.plan.platter_samples // TRAINING_SAMPLES_PER_TEST_SAMPLE)
        singles = [
            partial(jittered_sample, photo, [label_of[photo.product]]) for photo in islice(cycle(held_out), count)
        ]
        pair = partial(PlatterSampler(_group_by_label(held_out, label_of)).compose, PlatterLayout(pieces=2, labels=2))
        return [*singles, *[pair] * count]

    def _train_ingredient_head(self) -> IngredientHeadRecord:
        """Train the ingredient head. It joins the ranking of the dishes only if that wins on the held-out photos."""
        plan = self.plan
        dish_of = {code: dish for dish, codes in enumerate(plan.dishes) for code in codes}
        trained = [photo for photo in self.split.trained if photo.product in dish_of]
        held_out = [photo for photo in self.split.held_out if photo.product in dish_of]
        data = self._embed_dishes(trained, dish_of, count=max(len(trained), plan.dish_samples))
        head = self._train_and_export(INGREDIENT_HEAD_FILE, partial(IngredientHead, plan.ingredient_words), data)
        visible = []
        for dish in range(len(plan.dishes)):
            shares = data["labels"][data["class"] == dish].mean(0)
            visible.append(tuple(compress(plan.ingredients, shares > MIN_VISIBLE_SHARE)))
        record = IngredientHeadRecord(
            dishes=tuple(plan.dishes), ingredients=tuple(plan.ingredients), weight=0, figures={}, visible=tuple(visible)
        )
        if not held_out:
            return record

        ranking_record = record.model_copy(update={"weight": DISH_RANKING_WEIGHT})
        session = HeadSession(self.output_folder / INGREDIENT_HEAD_FILE)
        detector = IngredientDetector(session, ranking_record, self.recogniser.classifier, set(dish_of))
        embed = self.recogniser.backbone.embed
        embeddings = list(self.meter.map(TrainPhase.HEADS, lambda photo: embed(photo.load()), held_out))

        def top1_hits(recogniser: Recogniser) -> list[bool]:
            predictions = zip(held_out, predict(self.job, recogniser, embeddings), strict=True)
            return [predicted[0] == self.job.class_of(photo.product) for photo, predicted in predictions]

        without_head = top1_hits(self.recogniser)
        with_head = top1_hits(replace(self.recogniser, ingredient_detector=detector))
        if is_loss(with_head, without_head):  # that is, leaving the head out would be a loss
            record = ranking_record
        data = self._embed_dishes(held_out, dish_of, count=len(held_out))
        metrics = head.metrics(run_head(head, data), data)
        metrics |= {"classifier_top1": fmean(without_head), "joint_top1": fmean(with_head)}
        return record.model_copy(update={"figures": metrics})

    def _embed_dishes(self, photos: Sequence[ProductPhoto], dish_of: dict[str, int], count: int) -> Arrays:
        """Return so many views of these photos, with what the teacher sees of each one's recipe."""
        plan = self.plan
        dishes = np.array([dish_of[photo.product] for photo in photos])
        # A dish without a recipe may hold anything.
        recipes = np.array([np.isin(plan.ingredients, recipe or plan.ingredients) for recipe in plan.dishes.values()])
        targets = region_targets(self.job.teacher, photos, plan.ingredient_words, recipes[dishes], self.meter)
        return embed_trays(self.recogniser.backbone, photos, targets, dishes, count, self.meter)

    def _embed(self, samplers: Sequence[Sampler], label_count: int) -> Arrays:
        return embed_samples(self.recogniser.backbone, samplers, label_count, self.config.seed, self.meter)

    def _train_and_export(self, file_name: str, create_head: HeadFactory, data: Arrays) -> Head:
        def report(iteration: int) -> None:
            self.meter.advance(TrainPhase.HEADS, ITERATION_COST)

        resume_file = self.run_folder / f"{self.plan.key}-{Path(file_name).stem}"
        head = train_head(create_head, data, self.config, self.env, resume_file, report)
        export_head(head.network, self.output_folder / file_name, data["inputs"])
        return head


def _pictured_label_groups(job: TrainJob) -> list[LabelGroup]:
    """Return the label groups that any photo shows, or none if there are not two to tell apart."""
    pictured = {photo.product for photo in job.photos}
    for photo in job.mixed_photos:
        pictured.update(photo.products)
    groups = [group for group in job.label_groups if pictured.intersection(group.codes)]
    return groups if len(groups) > 1 else []


def _group_prompts(job: TrainJob, group: LabelGroup) -> dict[str, float]:
    """Return the prompts of all of a label's products."""
    prompts: dict[str, float] = {}
    for code in group.codes:
        prompts |= job.appearance_of[code].prompts
    return prompts


def _pictured_dishes(job: TrainJob) -> dict[tuple[str, ...], Sequence[str]]:
    """Return the recipe of each dish that has photos, or no dishes if none of them has a recipe."""
    pictured = {photo.product for photo in job.photos}
    dishes = {}
    for appearance in job.appearances:
        recipes = [job.recipes[code] for code in appearance.products if code in job.recipes]
        if recipes and pictured.intersection(appearance.products):
            dishes[appearance.products] = max(recipes, key=len)
    return dishes if any(dishes.values()) else {}


def _group_by_label(photos: Sequence[ProductPhoto], label_of: dict[str, int]) -> dict[int, list[ProductPhoto]]:
    photos_by_label = defaultdict(list)
    for photo in photos:
        photos_by_label[label_of[photo.product]].append(photo)
    return photos_by_label


def _second_label_probabilities(outputs: Arrays) -> Array:
    """Return, for each picture, the probability of the best label that lies apart from the first, or else 0."""
    probabilities = []
    for logits, attention in zip(outputs["logits"], outputs["attention"], strict=True):
        separate = [probability for _, probability in suppress_overlaps(logits, attention)]
        probabilities.append(separate[1] if len(separate) > 1 else 0)
    return np.array(probabilities)
