"""Compares the trained recogniser with the live one, on the same held-out photos."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from models.backbone.session import Embedding
from models.measures import Tally
from models.recogniser import Recogniser
from models.record import Confusion, Objection, ProductResult, ProductScore, Verdict
from training.data.split import by_class
from training.job import Job, Split

LEAST_JUDGED = 5  # held-out photos, for a product's own fall to count
LARGEST_FALL = 0.2  # in top-4
CONFUSIONS, PHOTOS_SHOWN = 8, 3

Tiles = list[list[str]]  # the four classes offered for each held-out photo


def tiles_for(job: Job, recogniser: Recogniser, embeddings: Iterable[Embedding]) -> Tiles:
    return [[job.class_of(code) for code, _ in recogniser.rank(each).ranking[:4]] for each in embeddings]


def tally_of(job: Job, split: Split, tiles: Tiles) -> Tally:
    tally = Tally()
    for photo, offered in zip(split.held_out, tiles, strict=True):
        tally.add(job.class_of(photo.product), offered)
    return tally


def objections_to(trained: Tally, live: Tally) -> dict[Objection, tuple[str, ...]]:
    objections: dict[Objection, tuple[str, ...]] = {}
    if trained.first.total() < live.first.total():
        objections[Objection.LOWER_TOP1] = ()
    if fallen := tuple(
        name
        for name, photos in trained.photos.items()
        if photos >= LEAST_JUDGED and (live.offered[name] - trained.offered[name]) / photos > LARGEST_FALL
    ):
        objections[Objection.PRODUCT_FELL] = fallen
    return objections


def verdict_on(
    job: Job, split: Split, trained: Tiles, live: Tiles, live_name: str, random_sources: Sequence[str]
) -> Verdict:
    ours, theirs = tally_of(job, split, trained), tally_of(job, split, live)

    def score(name: str) -> ProductScore:
        return ProductScore(
            held_out=ours.photos[name],
            precision=ours.precision(name),
            recall=ours.recall(name),
            top4=ours.top4(name),
            live_recall=theirs.recall(name),
            live_top4=theirs.top4(name),
        )

    products = (
        ProductResult(
            codes=job.appearance_of[name].products, photos=len(own), score=score(name) if ours.photos[name] else None
        )
        for name, own in by_class(job, job.photos).items()
    )
    objections = {Objection.RANDOM_LABELS: tuple(random_sources)} if random_sources else {}
    return Verdict(
        compared_with=live_name,
        held_out=len(split.held_out),
        live=theirs.figures(),
        trained=ours.figures(),
        products=tuple(products),
        confusions=_confusions(job, split, trained),
        objections=objections | objections_to(ours, theirs),
    )


def _confusions(job: Job, split: Split, tiles: Tiles) -> tuple[Confusion, ...]:
    mistaken, trained = defaultdict(list), by_class(job, split.trained)
    for photo, offered in zip(split.held_out, tiles, strict=True):
        if (truth := job.class_of(photo.product)) != offered[0]:
            mistaken[truth, offered[0]].append(photo.id)
    return tuple(
        Confusion(
            product=truth,
            taken_for=guess,
            photos=tuple(photos),
            other_photos=tuple(each.id for each in trained.get(guess, [])[:PHOTOS_SHOWN]),
        )
        for (truth, guess), photos in sorted(mistaken.items(), key=lambda pair: -len(pair[1]))[:CONFUSIONS]
    )
