"""A training's curves by iteration, as a PNG."""

import io
import warnings

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import PercentFormatter

from kiosk.errors import say
from kiosk.labels.fonts import font
from kiosk.wording import Wording
from models.record import Record

warnings.filterwarnings("ignore", message="Glyph .* missing from")  # a letter that the font lacks is drawn as a box


def curves(wording: Wording, record: Record) -> bytes:
    said, curve = wording.said, record.curve
    lettering = FontProperties(fname=str(font(wording.settings.label.font, 12).path), size=11)
    lines = {
        "precision": (say("Precision"), "#1b6e3c", "o-"),
        "recall": (say("Recall"), "#c2571a", "s-"),
        "top1": (say("First tile right"), "#2a5db0", "^:"),
        "top4": (say("Among the four tiles"), "#777777", "v:"),
    }
    figure = Figure((10, 3.8), 130, layout="constrained")
    scores, losses = figure.subplots(1, 2, width_ratios=(2, 1))
    iterations = [each.iteration for each in curve]
    for name, (title, colour, marks) in lines.items():
        scores.plot(iterations, [getattr(each, name) for each in curve], marks, color=colour, label=said(title))
    scores.axvline(record.iteration, color="#f0c94a", linewidth=9, alpha=0.5, zorder=0, label=said(say("Kept")))
    scores.set_ylim(min(0.9, scores.get_ylim()[0]), 1.005)
    scores.yaxis.set_major_formatter(PercentFormatter(1))
    scores.set_title(said(say("On the held-out photos")), fontproperties=lettering)
    losses.plot(iterations[1:], [each.loss or 0 for each in curve[1:]], "o-", color="#333333")
    losses.set_title(said(say("Loss on the trained photos")), fontproperties=lettering)
    for axes in scores, losses:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.set_xticks(iterations)
        axes.set_xlabel(said(say("Iterations")), fontproperties=lettering)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, prop=lettering)
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
