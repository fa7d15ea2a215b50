"""Prints the figures of photo search. Every search but the plain cosine goes through the product's `PhotoIndex`."""

import csv
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median

import faiss
import numpy as np

from benchmarks.harness import Rows, percent, run_sections
from kiosk.recognition.cache_database import CacheDatabase
from kiosk.recognition.folders import find_photos
from kiosk.recognition.photo_index import CODES_PER_BLOCK, PhotoIndex
from models.backbone import Backbone, Embedding, parallel_map
from models.heads.hashing import (
    FEATURE_BYTES,
    PROJECTED_BITS,
    WHOLE_PHOTO,
    PhotoCodes,
    pack_signs,
    untrained_codes,
    with_head_codes,
)
from models.images import load_photo
from models.pretrained import pretrained_version
from training.arrays import Arrays
from training.config import TrainConfig
from training.data.dataset import PhotoFile
from training.distributed import DistributedEnv
from training.heads.base import CHANNELS, HeadFactory, run_head, train_head
from training.heads.hashing import BITS, Box, HashingHead, retrieval_metrics
from training.heads.inputs import PlatterSampler, embed_samples
from training.heads.pipeline import SAMPLES_PER_ITERATION
from training.progress import ProgressMeter

SEEDS = 0, 1, 2
DEPTH = 20
DISTRACTOR_FOLDERS = "grocery/train", "dishes/train"
ABLATION = {
    "One box, the whole picture": partial(HashingHead, boxes=[Box(0, 0, 7, 7)]),
    "No pyramid": partial(HashingHead, levels=(1,)),
    "No triplet loss on the labels' codes": partial(HashingHead, category_loss_weight=0),
}
STORED_PHOTOS = 1_000_000
MADE_UP_LABELS = 100
TIMING_ROUNDS = 50

Codes = Sequence[PhotoCodes]  # one for each photo of a `SearchTask`


@dataclass(frozen=True)
class SearchTask:
    """The photos of a search, by their rows in `labels`: the queries, the stored photos, and then the distractors."""

    labels: np.ndarray  # a distractor has none
    query_count: int
    stored_count: int

    @property
    def collections(self) -> tuple[range, range]:
        """The rows that are searched: without the distractors, and with them."""
        first = self.query_count
        return range(first, first + self.stored_count), range(first, len(self.labels))

    def score_cosine(self, features: np.ndarray) -> list[float]:
        """Return each collection's NDCG when all its photos are ordered by these features, of equal length."""
        queries = slice(self.query_count)
        return [
            ndcg(-features[queries] @ features[rows].T, self.labels[queries], self.labels[rows])
            for rows in self.collections
        ]

    def score_whole_photos(self, codes: Codes) -> list[float]:
        """Return each collection's NDCG. A result's relevance is the number of labels that it shares with the query."""
        scores = []
        for rows in self.collections:
            with index_of(codes, rows) as index:
                ranks = [search_ranks(index, WHOLE_PHOTO, query, len(rows)) for query in codes[: self.query_count]]
            scores.append(ndcg(np.array(ranks), self.labels[: self.query_count], self.labels[rows]))
        return scores

    def score_labels(self, codes: Codes) -> list[float]:
        """Return each collection's NDCG under the labels that a query rightly gets. Only that label is relevant."""
        scores = []
        for rows in self.collections:
            searches = []
            with index_of(codes, rows) as index:
                for query, true_labels in zip(codes[: self.query_count], self.labels, strict=False):
                    for label in query.by_label.keys() & np.flatnonzero(true_labels).tolist():
                        ranks = search_ranks(index, label, query, len(rows))
                        searches.append(label_ndcg(ranks, self.labels[rows, label]))
            scores.append(fmean(searches))
        return scores


def ndcg(distances: np.ndarray, query_labels: np.ndarray, stored_labels: np.ndarray) -> float:
    return retrieval_metrics(distances, query_labels, stored_labels, DEPTH)["ndcg"]


def label_ndcg(ranks: np.ndarray, is_relevant: np.ndarray) -> float:
    """Return the NDCG of one search. It may have fewer results than DEPTH, and the missing ones count as wrong."""
    discounts = 1 / np.log(2 + np.arange(DEPTH))
    return discounts[ranks[is_relevant & (ranks < DEPTH)]].sum() / discounts[: is_relevant.sum()].sum()


@contextmanager
def index_of(codes: Codes, rows: range) -> Iterator[PhotoIndex]:
    """Make an index in memory. Its photos are named by their places in `rows`."""
    with closing(CacheDatabase(None)) as database:
        index = PhotoIndex(database)
        index.add({str(place): codes[row] for place, row in enumerate(rows)})
        yield index


def search_ranks(index: PhotoIndex, label: int, query: PhotoCodes, photo_count: int) -> np.ndarray:
    """Return each stored photo's rank among the results, or DEPTH if it is not one of them."""
    ranks = np.full(photo_count, DEPTH)
    for rank, match in enumerate(index.search(label, query, DEPTH)):
        ranks[int(match.name)] = rank
    return ranks


def without_descriptors(codes: Codes) -> Codes:
    """Give all photos the same descriptor, so that the Hamming distance alone orders them."""
    return [replace(photo, descriptor=b"\x01") for photo in codes]


def with_whole_codes(codes: Codes, values: np.ndarray) -> Codes:
    """Let the signs of these values find the candidates. The descriptors stay."""
    return [replace(photo, by_label={WHOLE_PHOTO: pack_signs(row)}) for photo, row in zip(codes, values, strict=True)]


def alone_and_reranked(score: Callable[[Codes], list[float]], runs: Iterable[Codes]) -> str:
    """Return the mean NDCG of the codes alone and reranked, without the distractors and then with them."""
    scores = [(score(without_descriptors(codes)), score(codes)) for codes in runs]
    return "; ".join(percent(*collection) for collection in np.mean(scores, axis=0).T)


def pooled_features(grids: np.ndarray) -> np.ndarray:
    """Return the layer-normalised mean of each grid."""
    means = grids.mean((1, 2), np.float32)
    return (means - means.mean(1, keepdims=True)) / means.std(1, keepdims=True)


def itq_values(train_features: np.ndarray, features: np.ndarray, seed: int) -> np.ndarray:
    rotation = faiss.ITQTransform(CHANNELS, BITS, True)
    rotation.itq.seed = seed
    rotation.train(train_features)
    return rotation.apply(features)


def head_outputs(create_head: HeadFactory, train: Arrays, grids: np.ndarray, seed: int) -> Arrays:
    with tempfile.TemporaryDirectory() as scratch:
        head = train_head(create_head, train, TrainConfig(seed=seed), DistributedEnv(), Path(scratch, "state"))
    return run_head(head, {"inputs": grids})


def trained_codes(untrained: Codes, outputs: Arrays) -> Codes:
    return [
        with_head_codes(codes, {name: output[row] for name, output in outputs.items()})
        for row, codes in enumerate(untrained)
    ]


def embed_training_pictures(backbone: Backbone, photos: Sequence[Path], labels: np.ndarray) -> Arrays:
    """Return the grids and labels of the pictures that training would draw from these photos."""
    single_photos = defaultdict(list)
    mixed_photos = []
    for photo, row in zip(photos, labels, strict=True):
        photo_labels = np.flatnonzero(row).tolist()
        if len(photo_labels) == 1:
            single_photos[photo_labels[0]].append(PhotoFile("", photo))
        else:
            mixed_photos.append((PhotoFile("", photo), photo_labels))
    sample_count = SAMPLES_PER_ITERATION * TrainConfig().head_iterations
    samplers = [PlatterSampler(single_photos, mixed_photos).sample] * sample_count
    return embed_samples(backbone, samplers, labels.shape[1], 0, ProgressMeter(lambda progress: None))


def embed_photos(backbone: Backbone, photos: Sequence[Path]) -> list[Embedding]:
    return list(parallel_map(lambda photo: backbone.embed(load_photo(photo)), photos))


def quality(data: Path, scratch: Path) -> Rows:
    """Look for the test photos of `mixed` among its training photos, and then with other photos added to those."""
    with (data / "mixed/labels.csv").open(encoding="utf-8") as lines:
        rows = sorted(csv.DictReader(lines), key=lambda row: row["split"] != "test")
    names = sorted({name for row in rows for name in row["labels"].split(";")})
    photos = [data / "mixed" / row["photo"] for row in rows]
    for folder in DISTRACTOR_FOLDERS:
        photos += find_photos(data / folder)
    labels = np.zeros((len(photos), len(names)), bool)
    labels[: len(rows)] = [np.isin(names, row["labels"].split(";")) for row in rows]
    query_count = sum(row["split"] == "test" for row in rows)
    task = SearchTask(labels, query_count, stored_count=len(rows) - query_count)

    backbone = Backbone(pretrained_version(), threads=1)
    train = embed_training_pictures(backbone, photos[query_count : len(rows)], labels[query_count : len(rows)])
    yield from compare(task, train, embed_photos(backbone, photos))


def compare(task: SearchTask, train: Arrays, embeddings: Sequence[Embedding]) -> Rows:
    """Score each way of searching, and the paper's head without each of its parts."""
    grids = np.stack([embedding.grid for embedding in embeddings])
    features = pooled_features(grids)
    untrained = [untrained_codes(embedding) for embedding in embeddings]
    whole_photos = partial(alone_and_reranked, task.score_whole_photos)
    sizes = "; ".join(f"among {len(rows):,}" for rows in task.collections)
    yield f"NDCG@{DEPTH} of {task.query_count} searches: the codes alone / reranked", sizes
    yield "Plain cosine", "; ".join(map(percent, task.score_cosine(features)))
    yield "An untrained store", whole_photos([untrained])

    train_features = pooled_features(train["inputs"])
    yield "ITQ", whole_photos(with_whole_codes(untrained, itq_values(train_features, features, seed)) for seed in SEEDS)

    for title, create_head in ({"Instance-aware hashing": HashingHead} | ABLATION).items():
        outputs = [head_outputs(create_head, train, grids, seed) for seed in SEEDS]
        runs = [trained_codes(untrained, output) for output in outputs]
        if title not in ABLATION:
            yield "A trained store", whole_photos(runs)
        semantic_runs = map(with_whole_codes, runs, [output["semantic"] for output in outputs])
        yield title, whole_photos(semantic_runs)
        yield f"{title}, under each label", alone_and_reranked(task.score_labels, runs)


def speed(data: Path, scratch: Path) -> Rows:
    """Time both stages of a search in an index of made-up photos, each with one label, as a trained store has it."""
    rng = random.Random(0)

    def made_up_photo() -> PhotoCodes:
        label = rng.randrange(MADE_UP_LABELS)
        by_label = {label: rng.randbytes(BITS // 8), WHOLE_PHOTO: rng.randbytes((PROJECTED_BITS + BITS) // 8)}
        return PhotoCodes(by_label, rng.randbytes(FEATURE_BYTES + BITS // 8))

    file = scratch / "codes.sqlite"
    with closing(CacheDatabase(file)) as database:
        index = PhotoIndex(database)
        for start in range(0, STORED_PHOTOS, CODES_PER_BLOCK):
            numbers = range(start, min(start + CODES_PER_BLOCK, STORED_PHOTOS))
            index.add({f"sales/2026-01-01/{number:036x}.jpg": made_up_photo() for number in numbers})
        seconds = []
        for _ in range(TIMING_ROUNDS):
            query = made_up_photo()
            started = time.perf_counter()
            index.search(WHOLE_PHOTO, query, DEPTH)
            seconds.append(time.perf_counter() - started)
    title = f"The {DEPTH} most similar of {STORED_PHOTOS:,} made-up photos, read from their file"
    yield title, f"{1000 * median(seconds):.1f} ms"
    yield "That file, for each photo", f"{file.stat().st_size / STORED_PHOTOS:.0f} bytes"


if __name__ == "__main__":
    run_sections(__doc__, {quality: "mixed", speed: "."})
