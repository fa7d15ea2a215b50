"""Each paper's head beside simple rivals, on the pretrained backbone's grids. Part of `benchmarks.heads`."""

import csv
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

import faiss
import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, layer_norm

from benchmarks.recognition import Rows
from kiosk.learning.folders import subfolders
from models.backbone.session import Backbone
from models.pretrained import pretrained_version
from training.data.words import word_vectors
from training.files import Arrays
from training.heads.course import Head, outputs_of, train_head
from training.heads.hashing import HashingHead
from training.heads.ingredients import IngredientHead
from training.heads.measures import f1_scores, hamming, mean_average_precision, retrieval, top_share
from training.heads.mixed import MixedHead
from training.heads.pictures import Platters, dish_view, grids_of
from training.heads.plan import DISH_VIEWS, PICTURES_AN_ITERATION
from training.job import Shot
from training.networks.ingredients import Parts
from training.progress import Meter
from training.recipe import Recipe
from training.team import Team

SEEDS = 0, 1, 2


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8") as rows:
        return list(csv.DictReader(rows))


def means(runs: Iterable[dict[str, float]], *names: str) -> str:
    """As percentages, but for those that count labels."""
    runs = list(runs)
    values = {name: np.mean([each[name] for each in runs]) for name in names}
    return " / ".join(f"{v:.2f}" if name in ("acg", "weighted_map") else f"{100 * v:.1f}" for name, v in values.items())


@cache
def backbone() -> Backbone:
    return Backbone(pretrained_version(), threads=1)


def grids(pictures: Iterable[Callable], labels: int) -> Arrays:
    return grids_of(backbone(), pictures, labels, 0, Meter(lambda _: None))


def views(photos: list[tuple[Shot, list[int]]], labels: int, count: int = 1) -> Arrays:
    def view(photo: Shot, own: list[int], number: int, random: np.random.Generator) -> tuple:
        return dish_view(photo.pixels(), number, random), own

    return grids((partial(view, *each, number) for number in range(count) for each in photos), labels)


def trained(make: Callable, data: Arrays) -> Iterable[Head]:
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            yield train_head(make, data, Recipe(seed=seed), Team(), Path(scratch, "checkpoint"))


def pooled(data: Arrays) -> torch.Tensor:
    return layer_norm(torch.from_numpy(data["inputs"]).mean((1, 2), dtype=torch.float32), [768])


def linear(train: Arrays, test: Arrays, target: str) -> np.ndarray:
    """Logistic regression on the standardised pooled feature, with C = 1. It has no seed."""
    rows, wanted = pooled(train), torch.from_numpy(train[target])
    mean, spread = rows.mean(0), rows.std(0)
    layer = torch.nn.Linear(768, wanted.shape[1] if wanted.ndim > 1 else int(wanted.max()) + 1)
    torch.nn.init.zeros_(layer.weight)
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        scores = layer((rows - mean) / spread)
        if wanted.ndim > 1:
            misfit = binary_cross_entropy_with_logits(scores, wanted.float(), reduction="sum")
        else:
            misfit = cross_entropy(scores, wanted, reduction="sum")
        (total := (misfit + layer.weight.square().sum() / 2) / len(rows)).backward()
        return total

    optimiser.step(loss)
    return layer((pooled(test) - mean) / spread).detach().numpy()


def mixed(data: Path, scratch: Path) -> Rows:
    rows = read_rows(data / "mixed/labels.csv")
    names = sorted({name for row in rows for name in row["labels"].split(";")})
    sides = {"train": [], "test": []}
    for row in rows:
        labels = [names.index(name) for name in row["labels"].split(";")]
        sides[row["split"]].append((Shot("", data / "mixed" / row["photo"]), labels))
    stored, test = (views(side, len(names)) for side in sides.values())
    singles = {}
    for photo, labels in (each for each in sides["train"] if len(each[1]) == 1):
        singles.setdefault(labels[0], []).append(photo)
    platters = Platters(singles, [each for each in sides["train"] if len(each[1]) > 1])
    train = grids([platters.draw] * PICTURES_AN_ITERATION * Recipe.heads, len(names))
    words, figures = word_vectors(names), ("map", "micro_f1", "macro_f1")

    def label_figures(logits: np.ndarray) -> dict[str, float]:
        return {"map": mean_average_precision(logits, test["labels"])} | f1_scores(logits > 0, test["labels"])

    for title, source in ("the photos as they are", stored), ("the heads' own pictures", train):
        found = label_figures(linear(source, test, "labels"))
        yield f"`mixed`, mAP / micro-F1 / macro-F1: linear, on {title}", means([found], *figures)
    no_dishes = train | {"class": np.zeros(len(train["labels"]), np.int64)}
    for title, make in ("SSGRL", MixedHead), ("The ingredient model", partial(IngredientHead, tasks=(0, 0.2))):
        heads = trained(partial(make, words), no_dishes)
        yield title, means((label_figures(outputs_of(each, test)["logits"]) for each in heads), *figures)

    def search(distances: Iterable[np.ndarray]) -> str:
        found = (retrieval(each, test["labels"], stored["labels"]) for each in distances)
        return means(found, "ndcg", "acg", "map", "weighted_map")

    def itq(bits: int, seed: int) -> np.ndarray:
        rotation = faiss.ITQTransform(768, bits, True)
        rotation.itq.seed = seed
        rotation.train(pooled(train).numpy())
        return hamming(*(rotation.apply(pooled(each).numpy()) for each in (test, stored)))

    yield (
        "`mixed`, NDCG@20 / ACG@20 / mAP / weighted mAP: float cosine",
        search([-(pooled(test) @ pooled(stored).T).numpy()]),
    )
    for bits in 32, 64:
        yield f"ITQ, {bits} bits", search(itq(bits, seed) for seed in SEEDS)
        heads = trained(partial(HashingHead, bits=bits), train)
        codes = ([outputs_of(head, each)["semantic"] for each in (test, stored)] for head in heads)
        yield f"Instance-aware hashing, {bits} bits", search(hamming(*each) for each in codes)


def dishes(data: Path, scratch: Path) -> Rows:
    recipes = {row["dish"]: row["ingredients"].split(";") for row in read_rows(data / "dishes/ingredients.csv")}
    names = sorted({name for each in recipes.values() for name in each})

    def side(part: str, count: int) -> Arrays:
        folders = subfolders(data / "dishes" / part).items()
        labels = {folder: [names.index(n) for n in recipes[folder.name.replace("_", " ")]] for folder, _ in folders}
        photos = [(Shot("", path), labels[folder]) for folder, paths in folders for path in paths]
        classes = [number for number, (_, paths) in enumerate(folders) for _ in paths]
        return views(photos, len(names), count) | {"class": np.tile(classes, count)}

    train, test, words = side("train", DISH_VIEWS), side("test", 1), word_vectors(names)
    plain = {name: column[: len(column) // DISH_VIEWS] for name, column in train.items()}
    figures = "top1", "top5", "micro_f1", "macro_f1"
    for title, source in ("the photos as they are", plain), ("the head's own views", train):
        scores = linear(source, test, "class")
        found = {f"top{count}": top_share(scores, test["class"], count) for count in (1, 5)}
        found |= f1_scores(linear(source, test, "labels") > 0, test["labels"])
        yield f"`dishes`, top-1 / top-5 / micro-F1 / macro-F1: linear, on {title}", means([found], *figures)
    ablation = {
        "The category alone": (Parts.POOLED, (1, 0), figures[:2]),
        "The ingredients alone": (Parts.POOLED, (0, 0.2), figures[2:]),
        "Both": (Parts.POOLED, (1, 0.2), figures),
        "With regions": (Parts.REGIONS, (1, 0.2), figures),
        "With attention": (Parts.ATTENTION, (1, 0.2), figures),
        "With the graph: the whole model": (Parts.GRAPH, (1, 0.2), figures),
    }
    for title, (parts, tasks, shown) in ablation.items():
        heads = trained(partial(IngredientHead, words, parts=parts, tasks=tasks), train)
        yield title, means((each.metrics(outputs_of(each, test), test) for each in heads), *shown)
