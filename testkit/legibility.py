"""Checks a screen, as it is painted, for text that cannot be read and buttons that cannot be tapped."""

from itertools import combinations

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor

from kiosk.screens.widgets import text as text_module

MIN_CONTRAST = 4.5  # WCAG AA
MIN_TEXT_PIXELS = 16
MIN_TARGET_PIXELS = 64


def find_legibility_faults(screen, monkeypatch, may_be_cut=()):
    """Return a line for each fault. A text may be cut short if it contains one of `may_be_cut`."""
    return _find_text_faults(screen, monkeypatch, may_be_cut) + _find_target_faults(screen)


def _find_text_faults(screen, monkeypatch, may_be_cut):
    """Paint the screen without its text, and compare each text's colour with what lies behind it."""
    texts = []

    def record_text(painter, box, lines, size, colour, *_options, **_keywords):
        middle = painter.deviceTransform().map(box.center() - QPoint(0, 4))  # clear of a line that strikes it out
        if painter.device().isEnabled():
            texts.append((" ".join(line for line, _width in lines), size, colour, middle))

    with monkeypatch.context() as patch:
        patch.setattr(text_module, "draw_lines", record_text)
        background = screen.grab().toImage()
    assert texts

    faults = []
    for text, size, colour, middle in texts:
        if _contrast(QColor(colour), background.pixelColor(middle)) < MIN_CONTRAST:
            faults.append(f"{text}: contrast")
        if size < MIN_TEXT_PIXELS:
            faults.append(f"{text}: {size} px")
        if "…" in text and not any(words in text for words in may_be_cut):
            faults.append(f"{text}: cut")
    return faults


def _find_target_faults(screen):
    """Find the buttons that are too small, have no accessible name, stick out of the screen or overlap."""
    boxes = {widget: QRect(widget.mapTo(screen, QPoint()), widget.size()) for widget in screen.touchables()}
    faults = []
    for widget, box in boxes.items():
        is_too_small = min(box.width(), box.height()) < MIN_TARGET_PIXELS
        if is_too_small or not widget.accessibleName() or not screen.rect().contains(box):
            faults.append(f"{widget.accessibleName()!r}: {box}")
    for one, other in combinations(boxes, 2):
        if boxes[one].intersects(boxes[other]):
            faults.append(f"{one.accessibleName()} on {other.accessibleName()}")
    return faults


def _contrast(one, other):
    """Return WCAG's contrast ratio of two colours."""
    dark, light = sorted([_luminance(one), _luminance(other)])
    return (light + 0.05) / (dark + 0.05)


def _luminance(colour):
    return 0.2126 * _linear(colour.redF()) + 0.7152 * _linear(colour.greenF()) + 0.0722 * _linear(colour.blueF())


def _linear(srgb):
    return srgb / 12.92 if srgb <= 0.04045 else ((srgb + 0.055) / 1.055) ** 2.4
