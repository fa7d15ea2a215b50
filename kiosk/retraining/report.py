"""A training's report, as one HTML file that needs no network, and its chart of the training curve."""

import io
import warnings
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import PercentFormatter
from PIL import Image

from kiosk.files import is_training_page
from kiosk.i18n import Localizer, staff_localizer
from kiosk.labels.fonts import load_font
from kiosk.messages import _
from kiosk.reports.html_report import render_template
from kiosk.retraining.summary import GOOD_RECALL, format_percent, summarise_training
from kiosk.storage.store import Store
from kiosk.storage.user_files import save_user_file
from models.training_record import TrainingRecord

warnings.filterwarnings("ignore", message="Glyph .* missing from")  # a letter that the font lacks is drawn as a box

TEMPLATE = Path(__file__).with_name("report.html")
THUMBNAIL_SIDE = 200

# The title, colour and line style of each metric.
_CHART_LINES = {
    "precision": (_("Precision"), "#1b6e3c", "o-"),
    "recall": (_("Recall"), "#c2571a", "s-"),
    "top1": (_("First suggestion right"), "#2a5db0", "^:"),
    "top4": (_("Among the four suggestions"), "#777777", "v:"),
}


def write_report(store: Store, name: str, record: TrainingRecord, file: Path) -> None:
    """Save a version's report in a file that a user named."""
    with save_user_file(file, is_training_page) as temp:
        temp.write_text(render_report(store, name, record), "utf-8")


def render_report(store: Store, name: str, record: TrainingRecord) -> str:
    """Return the HTML of a version's report, in the staff's language."""
    localizer = staff_localizer(store.settings)
    words = {
        "title": _("Training of {time}", time=localizer.date_and_time(record.time)),
        "advice": _("What to photograph next"),
        "no_advice": _("Nothing needs attention."),
        "confusions": _("Most confused"),
        "mistaken_for": _("mistaken for"),
        "curve": _("By iteration"),
        "products": _("By product"),
        "product": _("Product"),
        "photos": _("Photos"),
        "held_out": _("Held out"),
        "precision": _("Precision"),
        "recall": _("Recall"),
        "top1": _("First suggestion right"),
        "top4": _("Among the four suggestions"),
        "new": _("This model"),
        "old": _("Previous model"),
        "old_recall": _("Previous recall"),
        "unscored": _("Not scored"),
        "terms": _(
            "Precision: how often the first suggestion was right when it was this product. "
            "Recall: how often this product was the first suggestion when it lay on the scale."
        ),
    }
    summary = summarise_training(store, record)
    return render_template(
        TEMPLATE,
        {"translate": localizer.translate, "percent": format_percent, "thumbnail": _thumbnail},
        record=record,
        good_recall=GOOD_RECALL,
        sentences=summary.sentences,
        figures=summary.figures,
        advice=summary.advice,
        confusions=summary.confusions,
        products=summary.products,
        words={key: localizer.translate(message) for key, message in words.items()},
        chart=_data_url(draw_training_chart(localizer, record), "png"),
        language=localizer.language,
        store=store.settings.store.name,
        version=name,
    )


def draw_training_chart(localizer: Localizer, record: TrainingRecord) -> bytes:
    """Return a PNG of a training's held-out metrics and its loss, by iteration."""
    translate = localizer.translate
    label_font = FontProperties(fname=str(load_font(localizer.settings.label.font, 12).path), size=11)
    figure = Figure(figsize=(10, 3.8), dpi=130, layout="constrained")
    metric_axes, loss_axes = figure.subplots(1, 2, width_ratios=(2, 1))

    iterations = [point.iteration for point in record.curve]
    for metric, (title, colour, style) in _CHART_LINES.items():
        values = [getattr(point, metric) for point in record.curve]
        metric_axes.plot(iterations, values, style, color=colour, label=translate(title))
    chosen = translate(_("Chosen checkpoint"))
    metric_axes.axvline(record.iteration, color="#f0c94a", linewidth=9, alpha=0.5, zorder=0, label=chosen)
    lowest, _highest = metric_axes.get_ylim()
    metric_axes.set_ylim(min(0.9, lowest), 1.005)
    metric_axes.yaxis.set_major_formatter(PercentFormatter(1))
    metric_axes.set_title(translate(_("On the held-out photos")), fontproperties=label_font)

    trained = [point for point in record.curve if point.iteration > 0]
    losses = [point.loss or 0 for point in trained]
    loss_axes.plot([point.iteration for point in trained], losses, "o-", color="#333333")
    loss_axes.set_title(translate(_("Loss on the trained photos")), fontproperties=label_font)

    for axes in (metric_axes, loss_axes):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.set_xticks(iterations)
        axes.set_xlabel(translate(_("Iterations")), fontproperties=label_font)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, prop=label_font)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def _thumbnail(photo: Path) -> str:
    """Return a small copy of a photo as a data URL."""
    small = io.BytesIO()
    with suppress(OSError), Image.open(photo) as image:  # a damaged photo leaves a gap
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        image.save(small, "JPEG", quality=80)
    return _data_url(small.getvalue(), "jpeg")


def _data_url(image: bytes, image_type: str) -> str:
    return f"data:image/{image_type};base64,{b64encode(image).decode()}"
