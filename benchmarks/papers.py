"""Compares each paper's head with simple baselines, on the pretrained backbone's grids. `benchmarks.heads` runs it."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, layer_norm

from benchmarks.harness import Rows
from kiosk.recognition.folders import photos_by_subfolder
from models.backbone import Backbone
from models.pretrained import pretrained_version
from training.arrays import Arrays
from training.config import TrainConfig
from training.data.dataset import PhotoFile
from training.distributed import DistributedEnv
from training.heads.base import CHANNELS, Head, HeadFactory, f1_scores, run_head, train_head
from training.heads.ingredients import IngredientHead, Variant, top_k_accuracy
from training.heads.inputs import PlatterSampler, Sampler, dish_sample, embed_samples, word_vectors
from training.heads.pipeline import SAMPLES_PER_ITERATION, VIEWS_PER_DISH_PHOTO
from training.heads.ssgrl import SsgrlHead, mean_average_precision
from training.progress import ProgressMeter

SEEDS = 0, 1, 2
LABEL_METRICS = "map", "micro_f1", "macro_f1"
DISH_METRICS = "top1", "top5"
INGREDIENT_METRICS = "micro_f1", "macro_f1"

PhotoWithLabels = tuple[PhotoFile, list[int]]


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def format_means(runs: Iterable[dict[str, float]], metrics: Iterable[str]) -> str:
    """Return each metric's mean over the runs. They are percentages, but for those that count labels."""
    runs = list(runs)
    texts = []
    for metric in metrics:
        mean = np.mean([run[metric] for run in runs])
        texts.append(f"{mean:.2f}" if metric in ("acg", "weighted_map") else f"{100 * mean:.1f}")
    return " / ".join(texts)


@cache
def pretrained_backbone() -> Backbone:
    return Backbone(pretrained_version(), threads=1)


def embed(samplers: Sequence[Sampler], label_count: int) -> Arrays:
    return embed_samples(pretrained_backbone(), samplers, label_count, 0, ProgressMeter(lambda progress: None))


def embed_photos(photos: Sequence[PhotoWithLabels], label_count: int, views: int = 1) -> Arrays:
    """Return the grids of every photo's first view, which is the photo as it is, then of its second, and so on."""
    samplers = [partial(dish_sample, photo, labels, view) for view in range(views) for photo, labels in photos]
    return embed(samplers, label_count)


def train_for_each_seed(create_head: HeadFactory, data: Arrays) -> Iterator[Head]:
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            yield train_head(create_head, data, TrainConfig(seed=seed), DistributedEnv(), Path(scratch, "state"))


def pooled_features(data: Arrays) -> torch.Tensor:
    return layer_norm(torch.from_numpy(data["inputs"]).mean((1, 2), dtype=torch.float32), [CHANNELS])


def linear_probe(train: Arrays, test: Arrays, target_name: str) -> np.ndarray:
    """Return the test logits of a logistic regression on the standardised pooled feature, with C = 1."""
    features = pooled_features(train)
    mean = features.mean(0)
    deviation = features.std(0)
    targets = torch.from_numpy(train[target_name])
    is_multi_label = targets.ndim > 1
    layer = torch.nn.Linear(CHANNELS, targets.shape[1] if is_multi_label else int(targets.max()) + 1)
    torch.nn.init.zeros_(layer.weight)
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        logits = layer((features - mean) / deviation)
        if is_multi_label:
            data_loss = binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum")
        else:
            data_loss = cross_entropy(logits, targets, reduction="sum")
        loss = (data_loss + layer.weight.square().sum() / 2) / len(features)
        loss.backward()
        return loss

    optimiser.step(closure)
    return layer((pooled_features(test) - mean) / deviation).detach().numpy()


def mixed(data: Path, scratch: Path) -> Rows:
    """Compare multi-label recognition on the `mixed` set."""
    rows = read_rows(data / "mixed/labels.csv")
    names = sorted({name for row in rows for name in row["labels"].split(";")})
    photos = {"train": [], "test": []}
    for row in rows:
        labels = [names.index(name) for name in row["labels"].split(";")]
        photos[row["split"]].append((PhotoFile("", data / "mixed" / row["photo"]), labels))

    single_photos = defaultdict(list)
    mixed_photos = []
    for photo, labels in photos["train"]:
        if len(labels) == 1:
            single_photos[labels[0]].append(photo)
        else:
            mixed_photos.append((photo, labels))
    sample_count = SAMPLES_PER_ITERATION * TrainConfig().head_iterations
    train = embed([PlatterSampler(single_photos, mixed_photos).sample] * sample_count, len(names))
    plain_train = embed_photos(photos["train"], len(names))
    test = embed_photos(photos["test"], len(names))
    yield from compare_labelling(train, plain_train, test, word_vectors(names))


def compare_labelling(train: Arrays, plain_train: Arrays, test: Arrays, words: np.ndarray) -> Rows:
    def score(logits: np.ndarray) -> dict[str, float]:
        return {"map": mean_average_precision(logits, test["labels"])} | f1_scores(logits > 0, test["labels"])

    for title, source in {"the photos as they are": plain_train, "the heads' own pictures": train}.items():
        metrics = score(linear_probe(source, test, "labels"))
        yield f"`mixed`, mAP / micro-F1 / macro-F1: linear, on {title}", format_means([metrics], LABEL_METRICS)

    with_one_dish = train | {"class": np.zeros(len(train["labels"]), np.int64)}
    factories = {
        "SSGRL": partial(SsgrlHead, words),
        "The ingredient model": partial(IngredientHead, words, dish_loss_weight=0),
    }
    for title, create_head in factories.items():
        runs = [score(run_head(head, test)["logits"]) for head in train_for_each_seed(create_head, with_one_dish)]
        yield title, format_means(runs, LABEL_METRICS)


def dishes(data: Path, scratch: Path) -> Rows:
    """Compare the ingredient model with a linear probe on the `dishes` set, and run the paper's ablation."""
    ingredients = {row["dish"]: row["ingredients"].split(";") for row in read_rows(data / "dishes/ingredients.csv")}
    names = sorted(set().union(*ingredients.values()))

    def load(part: str, views: int) -> Arrays:
        photos = []
        classes = []
        for dish, (folder, paths) in enumerate(photos_by_subfolder(data / "dishes" / part).items()):
            labels = [names.index(name) for name in ingredients[folder.name.replace("_", " ")]]
            photos += [(PhotoFile("", path), labels) for path in paths]
            classes += [dish] * len(paths)
        return embed_photos(photos, len(names), views) | {"class": np.tile(classes, views)}

    train = load("train", VIEWS_PER_DISH_PHOTO)
    test = load("test", 1)
    photo_count = len(train["class"]) // VIEWS_PER_DISH_PHOTO
    plain_train = {name: array[:photo_count] for name, array in train.items()}
    all_metrics = DISH_METRICS + INGREDIENT_METRICS
    for title, source in {"the photos as they are": plain_train, "the head's own views": train}.items():
        logits = linear_probe(source, test, "class")
        metrics = {f"top{k}": top_k_accuracy(logits, test["class"], k) for k in (1, 5)}
        metrics |= f1_scores(linear_probe(source, test, "labels") > 0, test["labels"])
        yield f"`dishes`, top-1 / top-5 / micro-F1 / macro-F1: linear, on {title}", format_means([metrics], all_metrics)

    words = word_vectors(names)
    ablation = {
        "The category alone": ({"variant": Variant.POOLED, "ingredient_loss_weight": 0}, DISH_METRICS),
        "The ingredients alone": ({"variant": Variant.POOLED, "dish_loss_weight": 0}, INGREDIENT_METRICS),
        "Both": ({"variant": Variant.POOLED}, all_metrics),
        "With regions": ({"variant": Variant.REGIONS}, all_metrics),
        "With attention": ({"variant": Variant.ATTENTION}, all_metrics),
        "With the graph: the whole model": ({"variant": Variant.GRAPH}, all_metrics),
    }
    for title, (options, shown_metrics) in ablation.items():
        heads = train_for_each_seed(partial(IngredientHead, words, **options), train)
        yield title, format_means([head.metrics(run_head(head, test), test) for head in heads], shown_metrics)
