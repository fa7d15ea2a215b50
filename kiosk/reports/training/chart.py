"""A training's report, as one HTML file that needs no network, and its chart of the training curve."""

import io
import warnings

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import PercentFormatter

from kiosk.labels.fonts import font
from kiosk.messages import say
from kiosk.wording import Wording
from models.record import Record

warnings.filterwarnings("ignore", message="Glyph .* missing from")  # a letter that the font lacks is drawn as a box

# The title, colour and line style of each metric.
_CHART_LINES = {
    "precision": (say("Precision"), "#1b6e3c", "o-"),
    "recall": (say("Recall"), "#c2571a", "s-"),
    "top1": (say("First tile right"), "#2a5db0", "^:"),
    "top4": (say("Among the four tiles"), "#777777", "v:"),
}


def curves(localizer: Wording, record: Record) -> bytes:
    """Return a PNG of a training's held-out metrics and its loss, by iteration."""
    translate = localizer.said
    label_font = FontProperties(fname=str(font(localizer.settings.label.font, 12).path), size=11)
    figure = Figure(figsize=(10, 3.8), dpi=130, layout="constrained")
    metric_axes, loss_axes = figure.subplots(1, 2, width_ratios=(2, 1))

    iterations = [point.iteration for point in record.curve]
    for metric, (title, colour, style) in _CHART_LINES.items():
        values = [getattr(point, metric) for point in record.curve]
        metric_axes.plot(iterations, values, style, color=colour, label=translate(title))
    chosen = translate(say("Chosen checkpoint"))
    metric_axes.axvline(record.iteration, color="#f0c94a", linewidth=9, alpha=0.5, zorder=0, label=chosen)
    lowest, _highest = metric_axes.get_ylim()
    metric_axes.set_ylim(min(0.9, lowest), 1.005)
    metric_axes.yaxis.set_major_formatter(PercentFormatter(1))
    metric_axes.set_title(translate(say("On the held-out photos")), fontproperties=label_font)

    trained = [point for point in record.curve if point.iteration > 0]
    losses = [point.loss or 0 for point in trained]
    loss_axes.plot([point.iteration for point in trained], losses, "o-", color="#333333")
    loss_axes.set_title(translate(say("Loss on the trained photos")), fontproperties=label_font)

    for axes in (metric_axes, loss_axes):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.set_xticks(iterations)
        axes.set_xlabel(translate(say("Iterations")), fontproperties=label_font)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, prop=label_font)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
