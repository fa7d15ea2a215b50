"""Runs the recogniser over files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kiosk.errors import UserError
from kiosk.recognition.fitting import Progress, no_progress
from kiosk.recognition.folders import LabelledPhotos
from kiosk.selling.state import MAX_TILES
from models.backbone import parallel_map
from models.errors import PhotoError
from models.images import decode_photo, read_photo_file
from models.recogniser import Prediction, Recogniser
from models.training_record import MetricCounter


@dataclass(frozen=True)
class Scores:
    photos: int
    top1: float
    top4: float
    precision: float
    recall: float
    unsure: float
    skipped: list[tuple[Path, str]]


def recognise_files(recogniser: Recogniser, paths: Iterable[Path]) -> Iterator[Prediction | PhotoError]:
    def recognise(path: Path) -> Prediction | PhotoError:
        try:
            return recogniser.recognise(decode_photo(read_photo_file(path)))
        except PhotoError as error:
            return error

    return parallel_map(recognise, paths)


def evaluate(recogniser: Recogniser, found: LabelledPhotos, progress: Progress = no_progress) -> Scores:
    """Counts the right product in the first tile and in the first four, unsure or not."""
    tally, unsure = MetricCounter(), 0
    skipped = list(found.skipped)
    results = progress(recognise_files(recogniser, (path for path, _ in found.photos)), len(found.photos))
    for (path, product), result in zip(found.photos, results, strict=True):
        if isinstance(result, PhotoError):
            skipped.append((path, str(result)))
            continue
        tally.add(product.code, [code for code, _ in result.ranking[:MAX_TILES]])
        unsure += result.unsure
    if not (photos := tally.photos.total()):
        raise UserError(f"No photo could be read. {skipped[-1][0]}: {skipped[-1][1]}")
    return Scores(photos, **tally.metrics().model_dump(), unsure=unsure / photos, skipped=skipped)
