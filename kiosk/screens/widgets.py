"""Small widgets in which text is only ever text, and always fits."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QLayout, QPushButton, QSizePolicy, QWidget

from kiosk.screens import theme

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter


def draw_text(
    painter: QPainter, box: QRectF, text: str, size: float, colour: str, bold: bool = False, align: int = LEFT
) -> None:
    """At `size` pixels or as much smaller as the box needs."""
    flags = align | Qt.TextFlag.TextWordWrap
    font = QFont(theme.FONTS)
    font.setBold(bold)
    while True:
        font.setPixelSize(max(1, round(size)))
        needed = QFontMetricsF(font).boundingRect(box, flags, text)
        # A line's box is taller than its ink, so it may overhang a little.
        if size <= 9 or (needed.width() <= box.width() and needed.height() <= box.height() + size * 0.4):
            break
        size *= 0.92
    painter.setFont(font)
    painter.setPen(QColor(colour))
    painter.drawText(box.adjusted(0, -size * 0.2, 0, size * 0.2), flags, text)


def draw_picture(painter: QPainter, box: QRectF, image: QImage, radius: float) -> None:
    """Whole and centred, with round corners."""
    target = QRectF(box.topLeft(), image.size().toSizeF().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target.moveCenter(box.center())
    outline = QPainterPath()
    outline.addRoundedRect(target, radius, radius)
    painter.save()
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.setClipPath(outline)
    painter.drawImage(target, image)
    painter.restore()


class Text(QWidget):
    """Fills its place in the layout, so a longer sentence never moves anything else."""

    def __init__(self, share: float, colour: str = theme.INK, bold: bool = False, align: int = CENTRE) -> None:
        super().__init__()
        self.text = ""
        self.colour = colour
        self._share = share  # of the widget's height that the letters may take
        self._bold = bold
        self._align = align

    def set(self, text: str, colour: str | None = None) -> None:
        if (text, colour or self.colour) != (self.text, self.colour):
            self.text, self.colour = text, colour or self.colour
            self.setAccessibleName(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            size = self.height() * self._share
            draw_text(painter, QRectF(self.rect()), self.text, size, self.colour, self._bold, self._align)


class Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None

    def set(self, image: QImage | None) -> None:
        if image is not self.image:
            self.image = image
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image:
            with QPainter(self) as painter:
                draw_picture(painter, QRectF(self.rect()), self.image, self.width() / 24)


class Button(QPushButton):
    def __init__(self, pressed: Callable[[], object], text: str = "", style: str = "") -> None:
        super().__init__()
        self.setObjectName(style)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: pressed())
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self.caption = ""
        self.set(text)

    def set(self, text: str) -> None:
        if text != self.caption:
            self.caption = text
            self.setAccessibleName(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        filled = self.isChecked() or self.objectName() == "main"
        colour = theme.FAINT_INK if not self.isEnabled() else theme.CARD if filled else theme.INK
        with QPainter(self) as painter:
            box = QRectF(self.rect()).adjusted(10, 6, -10, -6)
            draw_text(painter, box, self.caption, self.font().pixelSize(), colour, True, CENTRE)


class Panel(QWidget):
    """A box that the style sheet paints, and whose contents have no say in its size."""

    def __init__(self, style: str, layout: QLayout) -> None:
        super().__init__()
        self.setObjectName(style)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setLayout(layout)

    def sizeHint(self) -> QSize:
        return QSize(0, 0)


def restyle(widget: QWidget, style: str) -> None:
    if style != widget.objectName():
        widget.setObjectName(style)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def row(*parts: tuple[QWidget | QLayout | None, int], margin: int = 0, gap: int = 14) -> QBoxLayout:
    """Each part with its share of the room; None is empty room."""
    layout = QBoxLayout(QBoxLayout.Direction.LeftToRight)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)  # the screen sets the size, not the contents
    for part, share in parts:
        if part is None:
            layout.addStretch(share)
        elif isinstance(part, QLayout):
            layout.addLayout(part, share)
        else:
            layout.addWidget(part, share)
    return layout


def column(*parts: tuple[QWidget | QLayout | None, int], margin: int = 0, gap: int = 14) -> QBoxLayout:
    layout = row(*parts, margin=margin, gap=gap)
    layout.setDirection(QBoxLayout.Direction.TopToBottom)
    return layout
