"""Runs the recogniser over files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kiosk.errors import UserError
from kiosk.learning.fitting import Progress, silently
from kiosk.learning.folders import LabelledPhotos
from kiosk.selling.choosing import TILES
from models.backbone.preprocess import decode_photo, read_photo_file
from models.backbone.session import in_parallel
from models.errors import PhotoError
from models.measures import Tally
from models.recogniser import Recogniser, Recognition


@dataclass(frozen=True)
class Scores:
    photos: int
    top1: float
    top4: float
    precision: float
    recall: float
    unsure: float
    skipped: list[tuple[Path, str]]


def recognise_files(recogniser: Recogniser, paths: Iterable[Path]) -> Iterator[Recognition | PhotoError]:
    def recognise(path: Path) -> Recognition | PhotoError:
        try:
            return recogniser.recognise(decode_photo(read_photo_file(path)))
        except PhotoError as error:
            return error

    return in_parallel(recognise, paths)


def evaluate(recogniser: Recogniser, found: LabelledPhotos, progress: Progress = silently) -> Scores:
    """Counts the right product in the first tile and in the first four, unsure or not."""
    tally, unsure = Tally(), 0
    skipped = list(found.skipped)
    results = progress(recognise_files(recogniser, (path for path, _ in found.photos)), len(found.photos))
    for (path, product), result in zip(found.photos, results, strict=True):
        if isinstance(result, PhotoError):
            skipped.append((path, str(result)))
            continue
        tally.add(product.code, [code for code, _ in result.ranking[:TILES]])
        unsure += result.unsure
    if not (photos := tally.photos.total()):
        raise UserError(f"No photo could be read. {skipped[-1][0]}: {skipped[-1][1]}")
    return Scores(photos, **tally.figures().model_dump(), unsure=unsure / photos, skipped=skipped)
