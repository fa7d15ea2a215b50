"""Measures a screen as it is painted."""

from itertools import combinations

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor

from kiosk.screens.widgets import text as lettering


def luminance(colour):
    linear = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in colour.getRgbF()[:3])
    return sum(weight * each for weight, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def find_legibility_faults(screen, monkeypatch, may_be_cut=()):
    """Targets under 64 px, unnamed or overlapping; text that is tiny, cut short, or below WCAG AA's 4.5:1."""
    written, faults = [], []

    def note(painter, box, lines, size, colour, *_):
        middle = painter.deviceTransform().map(box.center() - QPoint(0, 4))  # clear of a line that strikes it out
        if painter.device().isEnabled():
            written.append((" ".join(line for line, _ in lines), size, colour, middle))

    with monkeypatch.context() as patch:
        patch.setattr(lettering, "draw_lines", note)
        behind = screen.grab().toImage()
    for text, size, colour, middle in written:
        dark, light = sorted(map(luminance, (QColor(colour), behind.pixelColor(middle))))
        faults += [f"{text}: contrast"] * ((light + 0.05) / (dark + 0.05) < 4.5) + [f"{text}: {size} px"] * (size < 16)
        faults += [f"{text}: cut"] * ("…" in text and not any(words in text for words in may_be_cut))
    boxes = {each: QRect(each.mapTo(screen, QPoint()), each.size()) for each in screen.touchables()}
    for each, box in boxes.items():
        if min(box.width(), box.height()) < 64 or not each.accessibleName() or not screen.rect().contains(box):
            faults.append(f"{each.accessibleName()!r}: {box}")
    faults += [
        f"{one.accessibleName()} on {other.accessibleName()}"
        for one, other in combinations(boxes, 2)
        if boxes[one].intersects(boxes[other])
    ]
    assert written
    return faults
