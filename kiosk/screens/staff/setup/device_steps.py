"""The wizard's steps for the scale, the printer and the camera."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QMouseEvent, QPaintEvent, QRegion
from PySide6.QtWidgets import QWidget

from hardware.cameras.source import Pixels
from kiosk.catalog.fields import format_weight
from kiosk.devices import list_cameras, list_serial_ports, list_usb_printers
from kiosk.screens.staff.common_pages import ListItem, QuestionPage
from kiosk.screens.staff.editors import DIGIT_KEYS, NumberEditor, TextEditor
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.staff.setup.step import SETUP_IDLE_TIMEOUT, WizardStep
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.screens.widgets.display import Picture, draw_box, painting
from kiosk.screens.widgets.images import to_image
from kiosk.settings.schema import ScaleSettings
from kiosk.setup import installer
from kiosk.setup.device_checks import describe_destination
from kiosk.staff.parsing import parse_name

LABEL_SIZES_MM = ((58, 40), (60, 40), (40, 30), (50, 30), (58, 60), (80, 50))
PRINTER_LANGUAGES = {"ZPL (Zebra)": "zpl", "TSPL (TSC, Xprinter, Gprinter)": "tspl", "ESC/POS (Epson)": "escpos"}
PRINTER_BAUD_RATES = (9600, 19200, 38400, 57600, 115200)
PRINTER_DESTINATIONS = ("address", "device", "port", "png_folder")  # the settings, of which only one may be set
MIN_PLATTER_SIDE = 0.1  # as a fraction of the picture's


class ScaleStep(WizardStep):
    """Finds the scale and takes its limits. Nothing is saved until a weight has been compared with its own display."""

    def __init__(self, navigator: Navigator, on_next: Callable[[], None]) -> None:
        super().__init__(navigator, on_next)
        self._draft: dict[str, object] = {}  # unsaved changes to the [scale] section

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Scale")
        self.note = tr("Copy Max, e and Min from the scale's plate.")
        scale = self._draft_settings()
        small_unit = "g" if scale.unit == "kg" else "lb"
        interval = format_weight(scale.interval) if scale.interval else ""
        port = ListItem(
            tr("Port"),
            scale.protocol if scale.port else "",
            on_tap=self._choose_port,
            remark=scale.port or tr("Tap to find the scale"),
        )
        self.show_list(
            [
                port,
                self._weight_item(tr("Capacity (Max)"), "capacity", _format_capacity(scale.capacity), scale.unit),
                self._weight_item(tr("Smallest interval (e)"), "interval", interval, small_unit),
                self._weight_item(tr("Minimum (Min)"), "minimum", format_weight(scale.minimum), small_unit),
                self._weight_item(tr("The shop's bag"), "bag", format_weight(scale.bag), small_unit),
            ]
        )
        is_done = bool(scale.port) and not self._draft
        style = ButtonStyle.PLAIN if is_done else ButtonStyle.PRIMARY
        check = Action(tr("Check with a load"), self._weigh, style, icon="scale", enabled=bool(scale.port))
        self.set_actions(check, self.next_action(is_done))

    def _draft_settings(self) -> ScaleSettings:
        return installer.preview_settings(self.store, {"scale": self._draft}).scale

    def _weight_item(self, title: str, name: str, shown: str, unit: str) -> ListItem:
        """Return the row of a weight setting, which is typed in `unit`."""

        def parse(typed: str) -> dict[str, object]:
            change: dict[str, object] = {name: f"{typed} {unit}"}
            installer.preview_settings(self.store, {"scale": self._draft | change})
            return change

        def edit() -> None:
            self.navigator.open(NumberEditor(self.navigator, f"{title}, {unit}", parse, self._draft.update))

        return ListItem(title, shown, on_tap=edit)

    def _choose_port(self) -> None:
        tr = self.localizer.tr
        options = [ListItem(_short_name(port), on_tap=partial(self._search, port)) for port in list_serial_ports()]
        options.append(ListItem(tr("Another…"), on_tap=self._ask_port))
        self.open_choice(tr("Port"), options, note=tr("The search takes up to a minute."))

    def _ask_port(self) -> None:
        tr = self.localizer.tr
        note = tr("Such as /dev/ttyS0 or socket://host:4001")
        self.navigator.open(TextEditor(self.navigator, tr("Port"), parse_name, self._search, note=note))

    def _search(self, port: str) -> None:
        self.run(partial(installer.find_scale, port), self._draft.update)

    def _weigh(self) -> None:
        self.run(partial(installer.weigh_test_load, self.store, self._draft), self._confirm_weight)
        self.navigator.progress = self.localizer.tr("Put something on the scale.")

    def _confirm_weight(self, weight: Decimal) -> None:
        tr = self.localizer.tr
        shown = f"{self.localizer.number(weight)} {self._draft_settings().unit}"
        question = tr("Does the scale's own display show {weight}?", weight=shown)
        refusal = tr("Do not sell with this scale yet. Check the unit and protocol in its own menu.")
        no = Action(tr("No"), partial(self.navigator.show_error, refusal))
        yes = Action(tr("Yes"), self._save_draft, ButtonStyle.PRIMARY)
        self.navigator.open(QuestionPage(self.navigator, tr("Scale"), question, no, yes))

    def _save_draft(self) -> None:
        self.save({"scale": self._draft}, then=self._draft.clear)


def _format_capacity(grams: Decimal) -> str:
    """Return a capacity in kilograms if it is a round number of them, as on the scale's plate."""
    if grams % 100:
        return format_weight(grams)
    return f"{(grams / 1000).normalize():f} kg"


def _short_name(device: str) -> str:
    """Return the last part of a path or URL."""
    return device.split("/")[-1]


class PrinterStep(WizardStep):
    """Sets the printer's connection, its language and the label's size, and prints a test label."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Printer")
        printer = self.session.settings.printer
        label = self.session.settings.label
        destination = describe_destination(printer)
        items = [
            ListItem(tr("Connection"), destination, on_tap=self._choose_connection),
            self.choice_item(tr("Printer language"), "printer", "language", PRINTER_LANGUAGES),
            ListItem(tr("Label size"), f"{label.width_mm}×{label.height_mm} mm", on_tap=self._choose_size),
            self.choice_item(tr("Resolution"), "label", "dpi", {"203 dpi": 203, "300 dpi": 300}),
            self.choice_item(tr("Reports its status"), "printer", "reports_status", {tr("Yes"): True, tr("No"): False}),
        ]
        if printer.port:
            baud_rates = {str(baud): baud for baud in PRINTER_BAUD_RATES}
            items.append(self.choice_item(tr("Baud rate"), "printer", "baud", baud_rates))
        self.show_list(items)
        test = Action(tr("Print a test label"), self._print_test_label, icon="label", enabled=bool(destination))
        self.set_actions(test, self.next_action(is_done=bool(destination)))

    def _print_test_label(self) -> None:
        message = self.localizer.tr("A test label was printed.")
        self.run(partial(installer.print_test_label, self.store), lambda _result: self.navigator.show_message(message))

    def _choose_connection(self) -> None:
        tr = self.localizer.tr
        options = [ListItem(tr("Network address"), on_tap=self._ask_address)]
        for device in list_usb_printers():
            options.append(ListItem(f"USB {device}", on_tap=partial(self._save_destination, "device", device)))
        for port in list_serial_ports():
            if port != self.session.settings.scale.port:
                options.append(ListItem(_short_name(port), on_tap=partial(self._save_destination, "port", port)))
        self.open_choice(tr("Connection"), options)

    def _ask_address(self) -> None:
        tr = self.localizer.tr
        save = partial(self._save_destination, "address")
        note = tr("Such as 192.168.1.50")
        self.navigator.open(TextEditor(self.navigator, tr("Network address"), parse_name, save, note=note))

    def _save_destination(self, setting: str, value: str) -> None:
        """Set one of the printer's destinations, and remove the others."""
        self.save({"printer": dict.fromkeys(PRINTER_DESTINATIONS) | {setting: value}})

    def _choose_size(self) -> None:
        tr = self.localizer.tr
        options = []
        for width, height in LABEL_SIZES_MM:
            save = partial(self.save, {"label": {"width_mm": width, "height_mm": height}})
            options.append(ListItem(f"{width}×{height} mm", on_tap=save))
        options.append(ListItem(tr("Another…"), on_tap=self._ask_width))
        self.open_choice(tr("Label size"), options)

    def _ask_width(self) -> None:
        self._ask_length(self.localizer.tr("Width, mm"), "width_mm", then=self._ask_height)

    def _ask_height(self) -> None:
        self._ask_length(self.localizer.tr("Height, mm"), "height_mm", then=lambda: None)

    def _ask_length(self, title: str, setting: str, then: Callable[[], None]) -> None:
        parse = self.setting_parser("label", setting, lambda typed: int(typed or 0))
        save = partial(self.save, then=then)
        self.navigator.open(NumberEditor(self.navigator, title, parse, save, layout=DIGIT_KEYS))


class CameraStep(WizardStep):
    """Chooses the camera. It is saved once the platter has been marked in its picture."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Camera")
        self.note = tr("Without a camera, shoppers choose from the list.")
        chosen = self.session.settings.camera.source
        sources = list_cameras()
        if chosen and chosen not in sources:
            sources.append(chosen)
        items = []
        for source in sources:
            name = _short_name(source).split("@")[-1]  # a stream's URL may hold a password before the @
            state = tr("set") if source == chosen else ""
            items.append(ListItem(name, state, on_tap=partial(self._preview, source), icon="camera"))
        items.append(ListItem(tr("Network camera"), on_tap=self._ask_url, icon="globe"))
        items.append(ListItem(tr("No camera"), on_tap=partial(self._save_camera, "", None), icon="close"))
        self.show_list(items)
        self.set_actions(self.next_action())

    def _ask_url(self) -> None:
        title = self.localizer.tr("Network camera")
        self.navigator.open(TextEditor(self.navigator, title, parse_name, self._preview, text="rtsp://"))

    def _preview(self, source: str) -> None:
        def ask_platter(pixels: Pixels) -> None:
            self.navigator.open(PlatterPage(self.navigator, pixels, partial(self._save_camera, source)))

        self.run(partial(installer.capture_preview, source), ask_platter)

    def _save_camera(self, source: str, platter: list[float] | None) -> None:
        self.save({"camera": {"source": source, "platter": platter}})


class PlatterPage(StaffPage):
    """Shows the camera's whole picture, on which staff mark the platter."""

    idle_timeout = SETUP_IDLE_TIMEOUT

    def __init__(self, navigator: Navigator, pixels: Pixels, on_marked: Callable[[list[float] | None], None]) -> None:
        super().__init__(navigator)
        self.picker = CropPicker(self, pixels, on_change=navigator.redraw)
        self._on_marked = on_marked

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("The platter")
        self.note = tr("Drag a frame around it. Nothing outside is shown or stored.")
        self.picker.setAccessibleName(self.title)
        crop = self.picker.crop
        self.set_actions(
            Action(tr("Use the whole picture"), partial(self._finish, [0, 0, 1, 1])),
            Action(tr("Save"), partial(self._finish, crop), ButtonStyle.PRIMARY, icon="check", enabled=bool(crop)),
        )

    def lay_out(self, box: QRect) -> None:
        self.picker.setGeometry(box)

    def _finish(self, crop: list[float] | None) -> None:
        self.navigator.close_then(partial(self._on_marked, crop))


class CropPicker(Picture):
    """A picture on which a finger drags a rectangle."""

    def __init__(self, parent: QWidget, pixels: Pixels, on_change: Callable[[], None]) -> None:
        super().__init__(parent, to_image(pixels))
        self.crop: list[float] | None = None  # left, top, right and bottom, from 0 to 1
        self._on_change = on_change
        self._drag_start = (0.0, 0.0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_start = self._to_fractions(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start_x, start_y = self._drag_start
        x, y = self._to_fractions(event)
        left, right = sorted([start_x, x])
        top, bottom = sorted([start_y, y])
        if min(right - left, bottom - top) >= MIN_PLATTER_SIDE:
            self.crop = [left, top, right, bottom]
            self.update()
            self._on_change()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.crop:
            return
        left, top, right, bottom = self.crop
        inside = QRect(self._to_point(left, top), self._to_point(right, bottom))
        with painting(self) as painter:
            draw_box(painter, inside, radius=4, fill=None, line=theme.AMBER, line_width=5)
            painter.setClipRegion(QRegion(self.image_box).subtracted(inside))
            painter.fillRect(self.image_box, QColor(0, 0, 0, 150))  # dims what is outside

    def _to_point(self, x: float, y: float) -> QPoint:
        box = self.image_box
        return box.topLeft() + QPoint(round(x * box.width()), round(y * box.height()))

    def _to_fractions(self, event: QMouseEvent) -> tuple[float, float]:
        box = self.image_box
        offset = event.position() - box.topLeft()
        return _clamp_fraction(offset.x() / box.width()), _clamp_fraction(offset.y() / box.height())


def _clamp_fraction(fraction: float) -> float:
    """Return a number between 0 and 1, with as many decimals as are worth writing in the settings."""
    return round(min(1, max(0, fraction)), 3)
