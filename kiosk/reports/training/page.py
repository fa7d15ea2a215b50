"""A training's report, as one HTML file that needs no network."""

import io
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from PIL import Image

from kiosk.errors import say
from kiosk.files import saving
from kiosk.reports.file_types import is_training_page
from kiosk.reports.pages import fill
from kiosk.reports.training.chart import curves
from kiosk.reports.training.findings import findings_of, percent
from kiosk.storage.store import Store
from kiosk.wording import staff_wording
from models.record import Record

THUMBNAIL = 200


def write_report(store: Store, name: str, record: Record, file: Path) -> None:
    """Save the report under a name that a user gave."""
    with saving(file, is_training_page) as draft:
        draft.write_text(report_page(store, name, record), "utf-8")


def report_page(store: Store, name: str, record: Record) -> str:
    wording = staff_wording(store.settings)
    words = {
        "title": say("Training of {time}", time=wording.moment(record.time)),
        "next": say("What to photograph next"),
        "nothing": say("Nothing needs seeing to."),
        "pairs": say("Most confused"),
        "taken_for": say("taken for"),
        "curves": say("By iteration"),
        "products": say("By product"),
        "product": say("Product"),
        "photos": say("Photos"),
        "held_out": say("Held out"),
        "precision": say("Precision"),
        "recall": say("Recall"),
        "top1": say("First tile right"),
        "top4": say("Among the four tiles"),
        "new": say("This model"),
        "old": say("The model before"),
        "old_recall": say("Recall before"),
        "unscored": say("Not scored"),
        "terms": say(
            "Precision: when the first tile showed this product, how often that was right. "
            "Recall: when it was this product, how often the first tile showed it."
        ),
    }
    return fill(
        "training/page.html",
        {"said": wording.said, "percent": percent, "thumbnail": _thumbnail},
        findings=findings_of(store, record),
        words={key: wording.said(each) for key, each in words.items()},
        chart=_inline(curves(wording, record), "png"),
        language=wording.language,
        store=store.settings.store.name,
        version=name,
    )


def _thumbnail(photo: Path) -> str:
    small = io.BytesIO()
    with suppress(OSError), Image.open(photo) as image:  # a damaged photo leaves a gap
        image.thumbnail((THUMBNAIL, THUMBNAIL))
        image.save(small, "JPEG", quality=80)
    return _inline(small.getvalue(), "jpeg")


def _inline(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"
