"""The demo's window: the real screen, and beside it the world that is simulated."""

from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QIcon, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from kiosk.errors import UserError
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.display import Picture
from kiosk.screens.widgets.images import load_image, to_image
from kiosk.screens.window import KioskWindow

if TYPE_CHECKING:
    from kiosk.demo.goods import DemoGoods
    from kiosk.demo.simulation import Simulation

PANEL_WIDTH = 330
MOST_LISTED = 200
SWAP_MILLISECONDS = 1300  # for the simulated scale to settle and say so twice
_TROUBLE = f"color: {theme.AMBER}; font-weight: bold;"
_STYLE = f"""
* {{ font-family: "{theme.FONTS[0]}", "{theme.FONTS[-1]}"; font-size: 14px; color: #eef1ee; }}
#bench {{ background: #262b28; }}
#title {{ font-size: 17px; font-weight: bold; }}
#remark {{ color: #b7c0b9; font-size: 12px; }}
QListWidget {{ background: #333a36; border: none; border-radius: 8px; outline: none; }}
QListWidget::item:selected, QListWidget::item:hover {{ background: #4c5a51; border-radius: 6px; }}
QScrollBar {{ width: 8px; background: none; }}
QScrollBar::handle {{ background: #566259; border-radius: 4px; }}
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page {{
    height: 0; background: none;
}}
QPushButton, QSpinBox {{ background: #444d47; border: none; border-radius: 6px; padding: 7px; }}
QPushButton:hover {{ background: #566259; }}
QCheckBox::indicator {{ width: 14px; height: 14px; border: 2px solid #8b968e; border-radius: 4px; }}
QCheckBox::indicator:checked {{ background: #6fcf97; border-color: #6fcf97; }}
"""


class DemoWindow(QWidget):
    def __init__(self, kiosk: KioskWindow, bench: "Simulation", stock: "list[DemoGoods]") -> None:
        super().__init__()
        self._bench = bench
        self._stock = stock[:MOST_LISTED]
        self._shown_label: object = None
        self._next: DemoGoods | Path = stock[0]
        self._swap = QTimer(self, interval=SWAP_MILLISECONDS, singleShot=True)
        self._swap.timeout.connect(self._put_next)
        drawn = stock[0].pictures[0].suffix == ".svg"
        self._advice = (
            "These goods are drawings, and the real model looks at them. " if drawn else "These goods are your photos. "
        ) + "Click one to put it on the platter, or drop any photo on this window."

        self.goods = self._goods_list()
        self.remark = _label(self._advice, "remark")
        self.remark.setFixedHeight(56)
        self.grams = QSpinBox(suffix=" g", maximum=20_000, singleStep=50)
        self.grams.setKeyboardTracking(False)
        self.grams.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.grams.valueChanged.connect(lambda grams: bench.weigh(grams) if grams != bench.grams else None)
        self.take_off = QPushButton("Take off")
        self.take_off.clicked.connect(self._take_off)
        photo = QPushButton("Photo…")
        photo.clicked.connect(self._ask_for_photo)
        self.webcam = QCheckBox("Use my webcam (then type a weight)")
        self.webcam.toggled.connect(bench.use_webcam)
        self.cable = QCheckBox("Scale's cable plugged in")
        self.cable.setChecked(True)
        self.cable.toggled.connect(lambda on: setattr(bench.scale_cable, "plugged_in", on))
        self.paper = QCheckBox("Paper in the printer")
        self.paper.setChecked(True)
        self.paper.toggled.connect(lambda on: setattr(bench.printer, "has_paper", on))
        self.label = Picture()

        panel, hands = QWidget(), QHBoxLayout()
        panel.setObjectName("bench")
        panel.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        panel.setStyleSheet(_STYLE)
        panel.setFixedWidth(PANEL_WIDTH)
        side = QVBoxLayout(panel)
        side.addWidget(_label("Simulated shop", "title"))
        side.addWidget(self.remark)
        side.addWidget(self.goods, 56)
        side.addLayout(hands)
        for widget in self.grams, self.take_off, photo:
            hands.addWidget(widget, 1)
        for part in self.webcam, self.cable, self.paper, _label("From the printer", "title"):
            side.addWidget(part)
        side.addWidget(self.label, 44)
        for control in self.goods, self.take_off, photo, self.webcam, self.cable, self.paper:
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys belong to the kiosk
        whole = QHBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(0)
        whole.addWidget(kiosk, 1)
        whole.addWidget(panel)
        self.setWindowTitle("Greengrocer demo")
        self.setAcceptDrops(True)
        self.resize(theme.DESIGN_WIDTH + PANEL_WIDTH, theme.DESIGN_HEIGHT)
        assert kiosk.shopper
        kiosk.shopper.view_changed.connect(self._follow_bench, Qt.ConnectionType.QueuedConnection)
        timer = QTimer(self, interval=100)
        timer.timeout.connect(self._follow_bench)
        timer.start()

    def fit_display(self) -> None:
        self.resize(self.size().boundedTo(self.screen().availableSize()))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self._put(Path(next(url for url in event.mimeData().urls() if url.isLocalFile()).toLocalFile()))

    def _goods_list(self) -> QListWidget:
        goods = QListWidget()
        goods.setViewMode(QListWidget.ViewMode.IconMode)
        goods.setMovement(QListWidget.Movement.Static)
        goods.setIconSize(QSize(40, 40))
        goods.setGridSize(QSize(46, 44))
        goods.setResizeMode(QListWidget.ResizeMode.Adjust)
        for each in self._stock:
            image = to_image(each.scene(Random(0))) if each.mixed_with else load_image(each.pictures[0], QSize(84, 84))
            item = QListWidgetItem(QIcon(QPixmap.fromImage(image)), each.name * image.isNull())
            item.setData(Qt.ItemDataRole.AccessibleTextRole, each.name)
            item.setSizeHint(goods.gridSize())
            goods.addItem(item)
        goods.clicked.connect(lambda index: self._put(self._stock[index.row()]))
        return goods

    def _take_off(self) -> None:
        self._swap.stop()
        self._bench.clear()
        self._say("")

    def _say(self, trouble: str) -> None:
        self.remark.setText(trouble or self._advice)
        self.remark.setStyleSheet(_TROUBLE if trouble else "")

    def _ask_for_photo(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Put a photo on the platter")[0]:
            self._put(Path(path))

    def _put(self, what: "DemoGoods | Path") -> None:
        self.webcam.setChecked(False)
        self._next = what
        if self._bench.grams:  # the platter must be seen empty between two loads
            self._bench.clear()
            self._swap.start()
        elif not self._swap.isActive():
            self._put_next()

    def _put_next(self) -> None:
        what = self._next
        try:
            if isinstance(what, Path):
                self._bench.put_photo(what)
            else:
                self._bench.put(what)
        except UserError as error:
            self._say(str(error))
        else:
            self._say("")

    def _follow_bench(self, *_: object) -> None:
        bench = self._bench
        if not self.grams.hasFocus():
            self.grams.setValue(bench.grams)
        if bench.camera.webcam_failed:
            self.webcam.setChecked(False)
            self._say("No webcam could be opened.")
        if bench.label and bench.label is not self._shown_label:
            self._shown_label = bench.label
            self.label.set(to_image(np.asarray(bench.label.convert("RGB"))))


def _label(text: str, style: str) -> QLabel:
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setObjectName(style)
    return label
