"""Compares two papers' heads with simple baselines, and leaves out their parts in turn. `benchmarks.heads` runs it.

The heads read the pretrained backbone's grids. Their figures are means of three seeds.
"""

import csv
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, layer_norm

from benchmarks.harness import Rows, percent
from benchmarks.search import embed_photos, embed_training_pictures
from kiosk.recognition.folders import photos_by_subfolder
from kiosk.recognition.progress import no_progress
from kiosk.recognition.text_vectors import load_text_vectors
from models.backbone import Backbone, parallel_map
from models.heads.ingredients import REGIONS_SHARE, ingredient_logits
from models.pretrained import pretrained_version
from models.siglip.encoders import ImageEncoder
from training.arrays import Arrays
from training.config import TrainConfig
from training.data.dataset import PhotoFile, Teacher
from training.distributed import DistributedEnv
from training.heads.base import CHANNELS, Head, HeadFactory, f1_scores, run_head, train_head
from training.heads.ingredients import IngredientHead, Variant, top_k_accuracy
from training.heads.inputs import word_vectors
from training.heads.pipeline import VIEWS_PER_DISH_PHOTO
from training.heads.ssgrl import SsgrlHead, mean_average_precision
from training.heads.trays import embed_trays, ingredient_vectors, region_targets
from training.progress import ProgressMeter
from training.sgd import Batch

SEEDS = 0, 1, 2
LABEL_METRICS = "map", "micro_f1", "macro_f1"
MIN_MEAL_PHOTOS = 8  # of a label that is scored
FIRST_LATER_DAY = "20240329"  # the constants were chosen on the meals before it
VARIANTS = {
    "Linear classifiers alone": Variant.POOLED,
    "With the dictionary's regions": Variant.REGIONS,
    "With attention": Variant.ATTENTION,
    "With the graph: the whole model": Variant.GRAPH,
}
METER = ProgressMeter(lambda progress: None)


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def format_means(runs: Iterable[dict[str, float]], metrics: Iterable[str]) -> str:
    """Return each metric's mean over the runs."""
    runs = list(runs)
    return percent(*(np.mean([run[metric] for run in runs]) for metric in metrics))


@cache
def pretrained_backbone() -> Backbone:
    return Backbone(pretrained_version(), threads=1)


@cache
def teacher() -> Teacher:
    return Teacher(
        encoder=ImageEncoder(threads=1),
        load_text_vectors=lambda texts: load_text_vectors(texts, no_progress),
        kind_names=(),
        load_cached_descriptors=dict,
    )


def grids_of(photos: Sequence[Path]) -> Arrays:
    return {"inputs": np.stack([embedding.grid for embedding in embed_photos(pretrained_backbone(), photos)])}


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


def ssgrl_without(buffers: Sequence[str], words: np.ndarray, data: Batch) -> Head:
    """Return SSGRL with these of its `words` and its `graph` set to zero, which switches their parts off."""
    head = SsgrlHead(words, data)
    for name in buffers:
        head.network.get_buffer(name).zero_()
    return head


def mixed(data: Path, scratch: Path) -> Rows:
    """Compare multi-label recognition on the `mixed` set."""
    rows = read_rows(data / "mixed/labels.csv")
    names = sorted({name for row in rows for name in row["labels"].split(";")})

    def load(split: str) -> tuple[list[Path], np.ndarray]:
        chosen = [row for row in rows if row["split"] == split]
        labels = np.array([np.isin(names, row["labels"].split(";")) for row in chosen])
        return [data / "mixed" / row["photo"] for row in chosen], labels

    train_photos, train_labels = load("train")
    test_photos, test_labels = load("test")
    train = embed_training_pictures(pretrained_backbone(), train_photos, train_labels)
    test = grids_of(test_photos)

    def score(logits: np.ndarray) -> dict[str, float]:
        return {"map": mean_average_precision(logits, test_labels)} | f1_scores(logits > 0, test_labels)

    linear = score(linear_probe(grids_of(train_photos) | {"labels": train_labels}, test, "labels"))
    yield "`mixed`, mAP / micro-F1 / macro-F1: linear", format_means([linear], LABEL_METRICS)
    words = word_vectors(teacher(), [{f"{name}.": 1} for name in names])
    ablation = {"A detector for each label": ["words", "graph"], "With the words": ["graph"], "With the graph": []}
    for title, buffers in ablation.items():
        heads = train_for_each_seed(partial(ssgrl_without, buffers, words), train)
        yield title, format_means([score(run_head(head, test)["logits"]) for head in heads], LABEL_METRICS)


def tray_data(photos: Sequence[Path], dishes: np.ndarray, words: np.ndarray, is_in_recipe: np.ndarray) -> Arrays:
    """Return what the ingredient head learns from these photos."""
    files = [PhotoFile("", photo) for photo in photos]
    targets = region_targets(teacher(), files, words, is_in_recipe, METER)
    return embed_trays(pretrained_backbone(), files, targets, dishes, VIEWS_PER_DISH_PHOTO * len(files), METER)


def meals(data: Path, scratch: Path) -> Rows:
    """Find the visible ingredients of `meals`. Each half of its days is scored by a head that the other half trained.

    The head sees no label and no recipe, only the names of the ingredients.
    """
    rows = read_rows(data / "meals/labels.csv")
    counts = Counter(name for row in rows for name in row["labels"].split(";") if name)
    names = sorted(name for name, count in counts.items() if count >= MIN_MEAL_PHOTOS)
    labels = np.array([np.isin(names, row["labels"].split(";")) for row in rows])
    photos = np.array([data / "meals" / row["photo"] for row in rows])
    is_later = np.array([photo.name >= FIRST_LATER_DAY for photo in photos])
    words = ingredient_vectors(teacher(), names)

    def look_at_regions(photo: Path) -> np.ndarray:
        _, region_vectors = teacher().encoder.embed_with_regions(PhotoFile("", photo).load())
        return ingredient_logits(region_vectors, words).max(0)

    def score(runs: Sequence[np.ndarray]) -> str:
        later = np.mean([mean_average_precision(logits[is_later], labels[is_later]) for logits in runs])
        return percent(np.mean([mean_average_precision(logits, labels) for logits in runs]), later)

    by_regions = np.stack(list(parallel_map(look_at_regions, photos)))
    yield f"`meals`, mAP over {len(names)} labels, on all / the later days: the regions alone", score([by_regions])

    grids = grids_of(photos)
    folds = []
    for is_scored in is_later, ~is_later:
        trained = photos[~is_scored]
        any_ingredient = np.ones((len(trained), len(names)), bool)
        folds.append((is_scored, tray_data(trained, np.zeros(len(trained), int), words, any_ingredient)))
    for title, variant in VARIANTS.items():
        by_head = np.empty((len(SEEDS), *labels.shape))
        for is_scored, train in folds:
            for run, head in enumerate(train_for_each_seed(partial(IngredientHead, words, variant=variant), train)):
                by_head[run, is_scored] = run_head(head, grids)["logits"][is_scored]
        served = REGIONS_SHARE * by_regions + (1 - REGIONS_SHARE) * by_head
        yield title, f"{score(served)}; alone {score(by_head)}"


def dishes(data: Path, scratch: Path) -> Rows:
    """Compare the ingredient model with a linear probe, at telling the ten `dishes` apart."""
    recipes = {row["dish"]: row["ingredients"].split(";") for row in read_rows(data / "dishes/ingredients.csv")}
    names = sorted(set().union(*recipes.values()))
    words = ingredient_vectors(teacher(), names)
    folders = photos_by_subfolder(data / "dishes/train")
    is_in_recipe = np.array([np.isin(names, recipes[folder.name.replace("_", " ")]) for folder in folders])

    def load(part: str) -> tuple[list[Path], np.ndarray]:
        by_dish = list(photos_by_subfolder(data / "dishes" / part).values())
        classes = np.repeat(range(len(by_dish)), [len(photos) for photos in by_dish])
        return [photo for photos in by_dish for photo in photos], classes

    train_photos, train_classes = load("train")
    test_photos, test_classes = load("test")
    train = tray_data(train_photos, train_classes, words, is_in_recipe[train_classes])
    test = grids_of(test_photos)
    yield "`dishes`, top-1: linear", percent(top_k_accuracy(linear_probe(train, test, "class"), test_classes, 1))
    for title, variant in VARIANTS.items():
        heads = train_for_each_seed(partial(IngredientHead, words, variant=variant), train)
        runs = [top_k_accuracy(run_head(head, test)["category"], test_classes, 1) for head in heads]
        yield title, percent(np.mean(runs))
