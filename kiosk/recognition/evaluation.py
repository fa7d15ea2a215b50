"""Runs a recogniser over photo files, and scores it on labelled ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kiosk.errors import UserError, describe_error
from kiosk.recognition.folders import LabelledPhotos
from kiosk.recognition.progress import Progress, no_progress
from models.backbone import parallel_map
from models.errors import PhotoError
from models.images import load_photo
from models.recogniser import Prediction, Recogniser
from models.training_record import MetricCounter, Metrics


@dataclass(frozen=True)
class EvaluationResult:
    """How a recogniser did on labelled photos."""

    photos: int
    metrics: Metrics
    unsure: float  # the share of the photos
    skipped: list[tuple[Path, str]]  # each with the reason


def recognise_files(recogniser: Recogniser, paths: Iterable[Path]) -> Iterator[Prediction | PhotoError]:
    """Yield the prediction for each file in order, or the error if it is not a usable photo."""

    def recognise(path: Path) -> Prediction | PhotoError:
        try:
            return recogniser.recognise(load_photo(path))
        except PhotoError as error:
            return error

    return parallel_map(recognise, paths)


def evaluate(recogniser: Recogniser, labelled: LabelledPhotos, progress: Progress = no_progress) -> EvaluationResult:
    """Count how often the right product comes first, and how often it is on a tile, whether unsure or not."""
    counter = MetricCounter()
    unsure_count = 0
    skipped = list(labelled.skipped)
    paths = [path for path, _ in labelled.photos]
    predictions = progress(recognise_files(recogniser, paths), len(paths))
    for (path, product), prediction in zip(labelled.photos, predictions, strict=True):
        if isinstance(prediction, PhotoError):
            skipped.append((path, describe_error(prediction)))
            continue
        counter.add(product.code, [code for tile in prediction.tiles for code in tile])
        if prediction.unsure:
            unsure_count += 1
    photo_count = counter.photos.total()
    if not photo_count:
        path, reason = skipped[-1]
        raise UserError(f"No photo could be read. {path}: {reason}")
    return EvaluationResult(
        photos=photo_count, metrics=counter.metrics(), unsure=unsure_count / photo_count, skipped=skipped
    )
