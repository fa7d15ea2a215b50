"""A training's report, as one HTML file that needs no network."""

import io
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from PIL import Image

from kiosk.files import saving
from kiosk.messages import say
from kiosk.reports.file_types import is_training_page
from kiosk.reports.pages import fill
from kiosk.reports.training.chart import curves
from kiosk.reports.training.findings import findings_of, format_percent
from kiosk.storage.store import Store
from kiosk.wording import staff_wording
from models.record import Record

THUMBNAIL_SIDE = 200


def write_report(store: Store, name: str, record: Record, file: Path) -> None:
    """Save a version's report in a file that a user named."""
    with saving(file, is_training_page) as draft:
        draft.write_text(render_report(store, name, record), "utf-8")


def render_report(store: Store, name: str, record: Record) -> str:
    """Return the HTML of a version's report, in the staff's language."""
    localizer = staff_wording(store.settings)
    words = {
        "title": say("Training of {time}", time=localizer.moment(record.time)),
        "next": say("What to photograph next"),
        "nothing": say("Nothing needs attention."),
        "pairs": say("Most confused"),
        "taken_for": say("mistaken for"),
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
        "old": say("Previous model"),
        "old_recall": say("Previous recall"),
        "unscored": say("Not scored"),
        "terms": say(
            "Precision: when the first tile showed this product, how often that was right. "
            "Recall: when it was this product, how often the first tile showed it."
        ),
    }
    summary = findings_of(store, record)
    return fill(
        "training/page.html",
        {"said": localizer.said, "percent": format_percent, "thumbnail": _thumbnail},
        record=record,
        sentences=summary.verdict,
        advice=summary.advice,
        confusions=summary.pairs,
        products=summary.products,
        words={key: localizer.said(message) for key, message in words.items()},
        chart=_data_url(curves(localizer, record), "png"),
        language=localizer.language,
        store=store.settings.store.name,
        version=name,
    )


def _thumbnail(photo: Path) -> str:
    """Return a small copy of a photo as a data URL."""
    small = io.BytesIO()
    with suppress(OSError), Image.open(photo) as image:  # a damaged photo leaves a gap
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        image.save(small, "JPEG", quality=80)
    return _data_url(small.getvalue(), "jpeg")


def _data_url(image: bytes, image_type: str) -> str:
    return f"data:image/{image_type};base64,{b64encode(image).decode()}"
