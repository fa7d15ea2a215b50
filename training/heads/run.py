"""Trains the planned heads on the grids of the backbone that was kept, and tries them on the held-out photos."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from models.classifier.scenery import Random
from models.heads.dishes import Dishes
from models.heads.mixed import apart
from models.heads.session import HeadSession
from models.recogniser import Recogniser
from models.record import HASHING, INGREDIENTS, MIXED, DishHead, Heads, ThingHeads
from training.data.compose import whole_view
from training.files import Arrays
from training.gate import tally_of, tiles_for
from training.heads.course import Head, outputs_of, train_head
from training.heads.export import export_head
from training.heads.hashing import HashingHead
from training.heads.ingredients import IngredientHead
from training.heads.mixed import MixedHead
from training.heads.pictures import Picture, Platters, dish_view, grids_of
from training.heads.plan import STEP_COST, HeadPlan
from training.job import Job, Photo, Split
from training.progress import Meter, Step
from training.recipe import Recipe
from training.sgd import Batch
from training.team import Team

TRIED = 8  # pictures trained on, for each held-out one of either sort
# The threshold is what keeps the held-out photos' false alarms this rare, within limits: some may be truly mixed.
FALSE_ALARMS, THRESHOLDS = 0.01, (0.5, 0.8)
DISH_WEIGHT = 0.5


@dataclass(frozen=True)
class HeadTraining:
    plan: HeadPlan
    job: Job
    split: Split
    recogniser: Recogniser  # the trained one, without the held-out photos
    recipe: Recipe
    team: Team
    meter: Meter
    checkpoints: Path
    draft: Path

    def run(self) -> Heads:
        return Heads(
            things=self._thing_heads() if self.plan.things else None,
            dishes=self._dish_head() if self.plan.dishes else None,
        )

    def _thing_heads(self) -> ThingHeads:
        plan, count = self.plan, len(self.plan.things)
        number_of = {code: number for number, thing in enumerate(plan.things) for code in thing.codes}

        def by_thing(photos: Sequence[Photo]) -> dict[int, list[Photo]]:
            found = defaultdict(list)
            for photo in photos:
                found[number_of[photo.product]].append(photo)
            return found

        def single(photo: Photo, random: Random) -> Picture:
            return whole_view(photo.pixels(), random), [number_of[photo.product]]

        mixtures = [(each, {number_of[code] for code in each.products}) for each in self.job.mixtures]
        data = self._grids([Platters(by_thing(self.split.trained), mixtures).draw] * plan.pictures, count)
        mixed = self._trained(MIXED, partial(MixedHead, plan.thing_words), data)
        hashing = self._trained(HASHING, HashingHead, data)

        tried, held_out = max(4, plan.pictures // TRIED), self.split.held_out
        pictures = [partial(single, photo) for photo in islice(cycle(held_out), tried)]
        data = self._grids([*pictures, *[partial(Platters(by_thing(held_out)).compose, 2, 2)] * tried], count)
        outputs, is_single = outputs_of(mixed, data), data["labels"].sum(1) == 1
        found = (apart(*each) for each in zip(outputs["logits"], outputs["attention"], strict=True))
        seconds = np.array([each[1][1] if len(each) > 1 else 0 for each in found])
        least = float(np.clip(np.quantile(seconds[is_single], 1 - FALSE_ALARMS), *THRESHOLDS))
        caught = {"caught": float((seconds[~is_single] > least).mean())} if not is_single.all() else {}
        return ThingHeads(
            labels=tuple(plan.things),
            warns_above=least,
            mixtures={each.id: each.products for each in self.job.mixtures},
            mixed_figures=mixed.metrics(outputs, data) | caught,
            search_figures=hashing.metrics(outputs_of(hashing, data), data),
        )

    def _dish_head(self) -> DishHead:
        plan, job = self.plan, self.job
        number_of = {code: number for number, codes in enumerate(plan.dishes) for code in codes}
        labels = [[plan.ingredients.index(name) for name in names] for names in plan.dishes.values()]

        def view(photo: Photo, number: int, random: Random) -> Picture:
            return dish_view(photo.pixels(), number, random), labels[number_of[photo.product]]

        def data_of(photos: Collection[Photo], count: int) -> Arrays:
            views = [(photo, at // len(photos)) for at, photo in enumerate(islice(cycle(photos), count))]
            data = self._grids([partial(view, *each) for each in views], len(plan.ingredients))
            return data | {"class": np.array([number_of[photo.product] for photo, _ in views])}

        trained, held_out = (
            [p for p in side if p.product in number_of] for side in (self.split.trained, self.split.held_out)
        )
        data = data_of(trained, max(len(trained), plan.dish_pictures))
        head = self._trained(INGREDIENTS, partial(IngredientHead, plan.ingredient_words), data)
        record = DishHead(dishes=tuple(plan.dishes), ingredients=tuple(plan.ingredients), weight=0, figures={})
        if not held_out:
            return record
        data, weighted = data_of(held_out, len(held_out)), record.model_copy(update={"weight": DISH_WEIGHT})
        dishes = Dishes(HeadSession(self.draft / INGREDIENTS), weighted, self.recogniser.classifier, set(number_of))
        embed, split = self.recogniser.backbone.embed, replace(self.split, held_out=held_out)
        seen = list(self.meter.map(Step.HEADS, lambda photo: embed(photo.pixels()), held_out, 1))
        alone, together = (
            tally_of(job, split, tiles_for(job, each, seen)).figures().top1
            for each in (self.recogniser, replace(self.recogniser, dishes=dishes))
        )
        figures = head.metrics(outputs_of(head, data), data) | {"classifier_top1": alone, "joint_top1": together}
        return (weighted if together >= alone else record).model_copy(update={"figures": figures})

    def _grids(self, pictures: Sequence[Callable[[Random], Picture]], labels: int) -> Arrays:
        return grids_of(self.recogniser.backbone, pictures, labels, self.recipe.seed, self.meter)

    def _trained(self, file: str, make: Callable[[Batch], Head], data: Arrays) -> Head:
        checkpoint = self.checkpoints / f"{self.plan.key}-{Path(file).stem}"
        head = train_head(
            make, data, self.recipe, self.team, checkpoint, lambda _: self.meter.count(Step.HEADS, STEP_COST)
        )
        export_head(head, data, self.draft / file)
        return head
