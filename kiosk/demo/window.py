"""The demo's window: the kiosk's real screen, and beside it a panel that works the simulated devices."""

from pathlib import Path
from random import Random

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

from kiosk.app import Kiosk
from kiosk.demo.goods import DemoGoods
from kiosk.demo.simulation import Simulation
from kiosk.errors import UserError
from kiosk.recognition.second_network import STATE_NOTICES
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.display import Picture
from kiosk.screens.widgets.images import load_image, to_image

PANEL_WIDTH = 330
MAX_LISTED_GOODS = 200
SWAP_DELAY_MS = 1300  # for the simulated scale to settle, and to report that twice
REFRESH_INTERVAL_MS = 100
_ERROR_STYLE = f"color: {theme.AMBER}; font-weight: bold;"
_PANEL_STYLE = f"""
* {{ font-family: "{theme.FONTS[0]}", "{theme.FONTS[-1]}"; font-size: 14px; color: #eef1ee; }}
#panel {{ background: #262b28; }}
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
    """The kiosk's window with the panel: goods to put down, a weight, two faults to cause, and the last label."""

    def __init__(self, kiosk: Kiosk, simulation: Simulation, stock: list[DemoGoods]) -> None:
        super().__init__()
        self._simulation = simulation
        self._second_network = kiosk.second_network
        self._stock = stock[:MAX_LISTED_GOODS]
        self._next_goods = stock[0]
        self._shown_label: object = None
        self._swap_timer = QTimer(self, interval=SWAP_DELAY_MS, singleShot=True)
        self._swap_timer.timeout.connect(self._put_next_goods)
        if stock[0].is_drawn:
            self._hint = "These goods are drawings, and the real model looks at them. "
        else:
            self._hint = "These goods are your photos. "
        self._hint += "Click one to put it on the platter, or drop any photo on this window."

        self.remark = _make_label(self._hint, "remark")
        self.remark.setFixedHeight(56)
        self.network_notice = _make_label("", "remark")
        self.network_notice.setStyleSheet(_ERROR_STYLE)
        self.goods = self._make_goods_list()
        self.grams = QSpinBox(suffix=" g", maximum=20_000, singleStep=50)
        self.grams.setKeyboardTracking(False)
        self.grams.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.grams.valueChanged.connect(self._set_weight)
        self.take_off = QPushButton("Take off")
        self.take_off.clicked.connect(self._take_off)
        self.photo = QPushButton("Photo…")
        self.photo.clicked.connect(self._ask_for_photo)
        self.webcam = QCheckBox("Use my webcam (then type a weight)")
        self.webcam.toggled.connect(simulation.use_webcam)
        self.cable = QCheckBox("Scale's cable plugged in")
        self.cable.setChecked(True)
        self.cable.toggled.connect(self._set_cable)
        self.paper = QCheckBox("Paper in the printer")
        self.paper.setChecked(True)
        self.paper.toggled.connect(self._set_paper)
        self.label = Picture()
        for control in self.goods, self.take_off, self.photo, self.webcam, self.cable, self.paper:
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keyboard belongs to the kiosk

        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(kiosk.window, stretch=1)
        layout.addWidget(self._make_panel())
        self.setWindowTitle("Greengrocer demo")
        self.setAcceptDrops(True)
        self.resize(theme.DESIGN_WIDTH + PANEL_WIDTH, theme.DESIGN_HEIGHT)

        kiosk.screen.view_changed.connect(self._refresh_panel, Qt.ConnectionType.QueuedConnection)
        refresh_timer = QTimer(self, interval=REFRESH_INTERVAL_MS)
        refresh_timer.timeout.connect(self._refresh_panel)
        refresh_timer.start()

    def fit_display(self) -> None:
        """Shrink the window if it is larger than the display."""
        self.resize(self.size().boundedTo(self.screen().availableSize()))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        files = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        self._put(DemoGoods.from_photo(Path(files[0])))

    def _make_panel(self) -> QWidget:
        panel = QWidget()
        panel.setObjectName("panel")
        panel.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        panel.setStyleSheet(_PANEL_STYLE)
        panel.setFixedWidth(PANEL_WIDTH)
        row = QHBoxLayout()
        for control in self.grams, self.take_off, self.photo:
            row.addWidget(control, stretch=1)
        column = QVBoxLayout(panel)
        column.addWidget(_make_label("Simulated shop", "title"))
        column.addWidget(self.remark)
        column.addWidget(self.network_notice)
        column.addWidget(self.goods, stretch=56)
        column.addLayout(row)
        for checkbox in self.webcam, self.cable, self.paper:
            column.addWidget(checkbox)
        column.addWidget(_make_label("From the printer", "title"))
        column.addWidget(self.label, stretch=44)
        return panel

    def _make_goods_list(self) -> QListWidget:
        view = QListWidget()
        view.setViewMode(QListWidget.ViewMode.IconMode)
        view.setMovement(QListWidget.Movement.Static)
        view.setIconSize(QSize(40, 40))
        view.setGridSize(QSize(46, 44))
        view.setResizeMode(QListWidget.ResizeMode.Adjust)
        for goods in self._stock:
            if goods.mixed_with:
                image = to_image(goods.scene(Random(0)))
            else:
                image = load_image(goods.pictures[0], QSize(84, 84))
            item = QListWidgetItem(QIcon(QPixmap.fromImage(image)), goods.name if image.isNull() else "")
            item.setData(Qt.ItemDataRole.AccessibleTextRole, goods.name)
            item.setSizeHint(view.gridSize())
            view.addItem(item)
        view.clicked.connect(lambda index: self._put(self._stock[index.row()]))
        return view

    def _set_weight(self, grams: int) -> None:
        if grams != self._simulation.grams:  # otherwise the box only follows the platter
            self._simulation.weigh(grams)

    def _set_cable(self, is_plugged_in: bool) -> None:
        self._simulation.scale_cable.plugged_in = is_plugged_in

    def _set_paper(self, has_paper: bool) -> None:
        self._simulation.printer.has_paper = has_paper

    def _take_off(self) -> None:
        self._swap_timer.stop()
        self._simulation.clear()
        self._show_hint()

    def _ask_for_photo(self) -> None:
        file, _filter = QFileDialog.getOpenFileName(self, "Put a photo on the platter")
        if file:
            self._put(DemoGoods.from_photo(Path(file)))

    def _put(self, goods: DemoGoods) -> None:
        """Put goods on the platter. If it is loaded, empty it first, as the kiosk must see that between two loads."""
        self.webcam.setChecked(False)
        self._next_goods = goods
        if self._simulation.grams:
            self._simulation.clear()
            self._swap_timer.start()
        elif not self._swap_timer.isActive():
            self._put_next_goods()

    def _put_next_goods(self) -> None:
        try:
            self._simulation.put(self._next_goods)
        except UserError as error:
            self._show_error(str(error))
        else:
            self._show_hint()

    def _show_hint(self) -> None:
        self.remark.setText(self._hint)
        self.remark.setStyleSheet("")

    def _show_error(self, message: str) -> None:
        self.remark.setText(message)
        self.remark.setStyleSheet(_ERROR_STYLE)

    def _refresh_panel(self, _view: object = None) -> None:
        notice = STATE_NOTICES.get(self._second_network(), "")
        self.network_notice.setText(notice)
        self.network_notice.setVisible(bool(notice))
        simulation = self._simulation
        if not self.grams.hasFocus():
            self.grams.setValue(simulation.grams)
        if simulation.camera.webcam_failed:
            self.webcam.setChecked(False)
            self._show_error("No webcam could be opened.")
        if simulation.label and simulation.label is not self._shown_label:
            self._shown_label = simulation.label
            self.label.set(to_image(np.asarray(simulation.label.convert("RGB"))))


def _make_label(text: str, object_name: str) -> QLabel:
    """Return a label that the style sheet finds by its object name."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setObjectName(object_name)
    return label
