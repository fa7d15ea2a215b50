"""The set-up of the scale and the printer."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QMouseEvent, QPaintEvent, QRegion
from PySide6.QtWidgets import QWidget

from hardware.cameras.source import Pixels
from kiosk.catalog.fields import format_weight
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, QuestionPage
from kiosk.screens.staff.editors import DIGIT_KEYS, NumberEditor, TextEditor
from kiosk.screens.staff.navigator import Action, StaffPage
from kiosk.screens.staff.setup.step import PATIENCE, Step
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.screens.widgets.display import Picture, draw_box, painting
from kiosk.screens.widgets.images import to_image
from kiosk.staff.parsing import parse_name

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen


_NOWHERE: dict[str, object] = dict.fromkeys(("address", "device", "port", "png_folder"))
_SIZES = ((58, 40), (60, 40), (40, 30), (50, 30), (58, 60), (80, 50))


class ScaleStep(Step):
    """Nothing is saved until the weight has been compared with the scale's own display."""

    def __init__(self, shell: "StaffScreen", next_step: Callable[[], None]) -> None:
        super().__init__(shell, next_step)
        self._draft: dict[str, object] = {}

    def refresh(self) -> None:
        tr, scale = self.localizer.tr, self.installer.with_changes(scale=self._draft).scale
        self.title, self.note = tr("Scale"), tr("Max, e and Min stand on the scale's plate.")
        small, large = ("g", "kg") if scale.unit == "kg" else ("lb", "lb")
        capacity = (
            f"{(scale.capacity / 1000).normalize():f} kg" if not scale.capacity % 100 else format_weight(scale.capacity)
        )
        self.show_list(
            [
                ListItem(
                    tr("Port"),
                    scale.port and scale.protocol,
                    self._choose_port,
                    scale.port or tr("Tap to find the scale"),
                ),
                self._weight(tr("Capacity (Max)"), "capacity", capacity, large),
                self._weight(
                    tr("Interval (e), the smallest"),
                    "interval",
                    format_weight(scale.interval) if scale.interval else "",
                    small,
                ),
                self._weight(tr("Minimum (Min)"), "minimum", format_weight(scale.minimum), small),
                self._weight(tr("The shop's bag"), "bag", format_weight(scale.bag), small),
            ]
        )
        is_done = bool(scale.port) and not self._draft
        self.set_actions(
            Action(
                tr("Check with a load"),
                self._check,
                ButtonStyle.PLAIN if is_done else ButtonStyle.PRIMARY,
                "scale",
                bool(scale.port),
            ),
            self.onwards(is_done),
        )

    def _weight(self, title: str, name: str, shown: str, unit: str) -> ListItem:
        def read(typed: str) -> dict[str, object]:
            self.installer.with_changes(scale=self._draft | (change := dict[str, object]({name: f"{typed} {unit}"})))
            return change

        return ListItem(
            title,
            shown,
            lambda: self.shell.open(NumberEditor(self.shell, f"{title}, {unit}", read, self._draft.update)),
        )

    def _choose_port(self) -> None:
        shell, tr = self.shell, self.localizer.tr

        def find(port: str) -> None:
            shell.work(partial(self.installer.find_scale, port), self._draft.update)

        options = [
            ListItem(port.rpartition("/")[2], on_tap=partial(find, port)) for port in self.installer.serial_ports()
        ]
        other = partial(
            TextEditor, shell, tr("Port"), parse_name, find, "", tr("Such as /dev/ttyS0 or socket://host:4001")
        )
        options.append(ListItem(tr("Another…"), on_tap=lambda: shell.open(other())))
        shell.open(ChoicePage(shell, tr("Port"), options, tr("The search takes up to a minute.")))

    def _check(self) -> None:
        self.shell.work(partial(self.installer.weigh, self._draft), self._confirm)
        self.shell.progress = self.localizer.tr("Put something on the scale.")

    def _confirm(self, weight: Decimal) -> None:
        shell, tr = self.shell, self.localizer.tr
        shown = f"{self.localizer.number(weight)} {self.installer.with_changes(scale=self._draft).scale.unit}"
        save = partial(shell.work, partial(self.installer.set, scale=self._draft), lambda _: self._draft.clear())
        wrong = partial(
            shell.tell, tr("Then it must not sell. Check the scale's unit and protocol in its own menu."), True
        )
        question = tr("Does the scale's own display show {weight}?", weight=shown)
        shell.open(
            QuestionPage(
                shell, tr("Scale"), question, Action(tr("No"), wrong), Action(tr("Yes"), save, ButtonStyle.PRIMARY)
            )
        )


class PrinterStep(Step):
    def refresh(self) -> None:
        shell, tr, settings = self.shell, self.localizer.tr, self.office.settings
        printer, label = settings.printer, settings.label
        self.title = tr("Printer")
        where = (
            "{}:{}".format(*printer.address)
            if printer.address
            else printer.device or printer.port or printer.png_folder
        )
        sizes = [
            ListItem(f"{wide}×{high} mm", on_tap=partial(self.save, {"label": {"width_mm": wide, "height_mm": high}}))
            for wide, high in _SIZES
        ]
        sizes.append(ListItem(tr("Another…"), on_tap=self._ask_size))
        entries = [
            ListItem(tr("Connection"), where, self._choose_connection),
            self.choice(
                tr("Printer language"),
                "printer",
                "language",
                {"ZPL (Zebra)": "zpl", "TSPL (TSC, Xprinter, Gprinter)": "tspl", "ESC/POS (Epson)": "escpos"},
            ),
            ListItem(
                tr("Label size"),
                f"{label.width_mm}×{label.height_mm} mm",
                lambda: shell.open(ChoicePage(shell, tr("Label size"), sizes)),
            ),
            self.choice(tr("Resolution"), "label", "dpi", {"203 dpi": 203, "300 dpi": 300}),
            self.choice(tr("It reports its status"), "printer", "reports_status", {tr("Yes"): True, tr("No"): False}),
        ]
        if printer.port:
            entries.append(
                self.choice(
                    tr("Baud rate"),
                    "printer",
                    "baud",
                    {str(each): each for each in (9600, 19200, 38400, 57600, 115200)},
                )
            )
        self.show_list(entries)
        test = partial(shell.work, self.installer.try_printer, lambda _: shell.tell(tr("A test label was printed.")))
        self.set_actions(
            Action(tr("Print a test label"), test, icon="label", enabled=bool(where)), self.onwards(bool(where))
        )

    def _choose_connection(self) -> None:
        shell, tr = self.shell, self.localizer.tr

        def connect(kind: str, name: str) -> None:
            self.save({"printer": _NOWHERE | {kind: name}})

        address = partial(
            TextEditor,
            shell,
            tr("Network address"),
            parse_name,
            partial(connect, "address"),
            "",
            tr("Such as 192.168.1.50"),
        )
        ports = [each for each in self.installer.serial_ports() if each != self.office.settings.scale.port]
        options = [ListItem(tr("Network address"), on_tap=lambda: shell.open(address()))]
        options += [
            ListItem(f"USB {each}", on_tap=partial(connect, "device", each)) for each in self.installer.usb_printers()
        ]
        options += [ListItem(each.rpartition("/")[2], on_tap=partial(connect, "port", each)) for each in ports]
        shell.open(ChoicePage(shell, tr("Connection"), options))

    def _ask_size(self) -> None:
        shell, tr = self.shell, self.localizer.tr

        def ask(title: str, name: str, then: Callable[[], None] = lambda: None) -> None:
            check = self.checked("label", name, lambda typed: int(typed or 0))
            shell.open(
                NumberEditor(
                    shell,
                    title,
                    check,
                    lambda changes: shell.work(partial(self.installer.set, **changes), lambda _: then()),
                    layout=DIGIT_KEYS,
                )
            )

        ask(tr("Width, mm"), "width_mm", partial(ask, tr("Height, mm"), "height_mm"))


# JOINED from kiosk/screens/setup/camera.py:
# The set-up of the camera, and of the part of its picture that is the platter.


SMALLEST = 0.1  # of the picture's side


class CameraStep(Step):
    def refresh(self) -> None:
        shell, tr, chosen = self.shell, self.localizer.tr, self.office.settings.camera.source
        self.title, self.note = tr("Camera"), tr("Without a camera, shoppers choose from the list.")
        sources = dict.fromkeys([*self.installer.cameras(), *filter(None, [chosen])])
        # Only the last part, as a stream's address may hold a password.
        entries = [
            ListItem(
                each.rpartition("/")[2].rpartition("@")[2],
                tr("set") * (each == chosen),
                partial(self._look, each),
                icon="camera",
            )
            for each in sources
        ]
        other = partial(TextEditor, shell, tr("Network camera"), parse_name, self._look, "rtsp://")
        entries.append(ListItem(tr("Network camera"), "", lambda: shell.open(other()), icon="globe"))
        entries.append(
            ListItem(tr("No camera"), "", partial(self.save, {"camera": {"source": "", "platter": None}}), icon="close")
        )
        self.show_list(entries)
        self.set_actions(self.onwards())

    def _look(self, source: str) -> None:
        self.shell.work(
            partial(self.installer.look, source), lambda pixels: self.shell.open(PlatterPage(self, source, pixels))
        )


class RegionPicker(Picture):
    def __init__(self, parent: QWidget, pixels: Pixels, shell: "StaffScreen") -> None:
        super().__init__(parent, to_image(pixels))
        self.region: list[float] | None = None  # left, top, right, bottom
        self._start, self._shell = (0.0, 0.0), shell

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = self._share(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        (left, right), (top, bottom) = (sorted(pair) for pair in zip(self._start, self._share(event), strict=True))
        if min(right - left, bottom - top) >= SMALLEST:
            self.region = [left, top, right, bottom]
            self.update()
            self._shell.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.region:
            whole, (left, top, right, bottom) = self.image_box, self.region
            corners = (
                QPoint(round(x * whole.width()), round(y * whole.height())) for x, y in ((left, top), (right, bottom))
            )
            platter = QRect(*(whole.topLeft() + each for each in corners))
            with painting(self) as painter:
                draw_box(painter, platter, 4, None, theme.AMBER, 5)
                painter.setClipRegion(QRegion(whole).subtracted(platter))
                painter.fillRect(whole, QColor(0, 0, 0, 150))

    def _share(self, event: QMouseEvent) -> tuple[float, float]:
        whole = self.image_box
        spot = event.position() - whole.topLeft()
        x, y = (round(min(1, max(0, each)), 3) for each in (spot.x() / whole.width(), spot.y() / whole.height()))
        return x, y


class PlatterPage(StaffPage):
    patience = PATIENCE

    def __init__(self, step: CameraStep, source: str, pixels: Pixels) -> None:
        super().__init__(step.shell)
        self.picker = RegionPicker(self, pixels, step.shell)
        self._step, self._source = step, source

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title, self.note = tr("The platter"), tr("Drag a frame around it. Nothing outside is shown or stored.")
        self.picker.setAccessibleName(self.title)
        self.set_actions(
            Action(tr("It sees only the platter"), partial(self._save, [0, 0, 1, 1])),
            Action(
                tr("Save"),
                partial(self._save, self.picker.region),
                ButtonStyle.PRIMARY,
                "check",
                self.picker.region is not None,
            ),
        )

    def lay_out(self, box: QRect) -> None:
        self.picker.setGeometry(box)

    def _save(self, region: list[float] | None) -> None:
        self.shell.close_then(partial(self._step.save, {"camera": {"source": self._source, "platter": region}}))
