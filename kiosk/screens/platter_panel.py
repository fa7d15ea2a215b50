"""The side of the screen that shows the platter: its weight, the camera's view, and the bag."""

from collections.abc import Callable

from PySide6.QtCore import QTimer

from hardware.cameras.camera import Frame
from hardware.cameras.source import Pixels
from kiosk.screens import theme
from kiosk.screens.context import Context
from kiosk.screens.images import to_image
from kiosk.screens.widgets import LEFT, RIGHT, Button, Panel, Picture, Text, column, restyle

PREVIEW_MILLISECONDS = 100


class PlatterPanel(Panel):
    def __init__(self, newest_frame: Callable[[], Frame | None], toggle_bag: Callable[[], None]) -> None:
        self.weight = Text(0.66, theme.CARD, bold=True, align=RIGHT)
        self.remark = Text(0.6, theme.PALE_GREEN, align=RIGHT)
        self.preview = Picture()
        self.bag = Button(toggle_bag)
        self.bag.setCheckable(True)
        self._caption = Text(0.62, theme.PALE_GREEN, align=LEFT)
        self._newest_frame = newest_frame
        self._shown: Pixels | None = None
        weighing = Panel("weighing", column((self._caption, 2), (self.weight, 5), (self.remark, 2), margin=20, gap=0))
        super().__init__("", column((weighing, 36), (self.preview, 46), (None, 4), (self.bag, 0)))
        timer = QTimer(self, interval=PREVIEW_MILLISECONDS)
        timer.timeout.connect(self._show_frame)
        timer.start()

    def present(self, context: Context) -> None:
        view, wording = context.view, context.wording
        self._caption.set(wording.tr("Net weight") if view.is_net or view.bag_tare else wording.tr("Weight"))
        if view.net is None:
            self.weight.set("– – –", theme.PALE_GREEN)
        else:
            # A no-break space keeps the unit on the line.
            shown = wording.weight(view.net).replace(" ", "\u00a0")
            self.weight.set(shown, theme.CARD if view.steady else theme.PALE_GREEN)
        if view.bag_tare:
            self.remark.set(wording.tr("Tare {weight}", weight=wording.weight(view.bag_tare)))
        else:
            self.remark.set("" if view.steady or view.weight is None else wording.tr("weighing…"))
        self.bag.set(wording.tr("In a bag"))
        restyle(self.bag, "hint" if view.sees_bag else "")
        self.bag.setChecked(bool(view.bag_tare))
        self.bag.setVisible(view.offers_bag)
        if view.suggestions:
            self._show_frame()  # never the empty platter beside the goods' tiles

    def _show_frame(self) -> None:
        frame = self._newest_frame()
        pixels = frame.pixels if frame else None
        if pixels is not self._shown:
            self._shown = pixels
            self.preview.set(None if pixels is None else to_image(pixels))
