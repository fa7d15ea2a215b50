"""Finds and tries a shop's devices, and writes what worked into its settings."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal

from tzlocal import get_localzone_name

from hardware.cameras.source import Pixels
from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.detection import detect_scale
from hardware.scales.reading import Reading
from kiosk.catalog.sellable import describe_problems, find_label_problem
from kiosk.devices import make_camera, make_printer, make_scale
from kiosk.errors import UserError
from kiosk.i18n import Localizer, staff_localizer
from kiosk.labels.layout import draw_label
from kiosk.messages import _, join_messages
from kiosk.selling.barcodes import BarcodePattern, Barcodes
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per, to_display_weight
from kiosk.settings.file import SETTINGS_FILE, edit_settings_file, write_settings
from kiosk.settings.regions import Region
from kiosk.settings.schema import CameraSettings, Settings
from kiosk.setup.device_checks import check_printer
from kiosk.setup.finding import Verdict
from kiosk.setup.ports import (
    explain_port_errors,
    list_cameras,
    list_serial_ports,
    list_usb_printers,
    suggest_scale_settings,
)
from kiosk.storage.catalog import read_products
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import Store

PATIENCE = 4.0
SETTLING_FRAMES = 5
Values = Mapping[str, object]


def find_blockers(store: Store) -> list[str]:
    """Why this store may not sell yet."""
    settings, file = store.settings, store.folder / SETTINGS_FILE
    needs = {
        _("Set a manager's PIN with `greengrocer pin`."): has_manager_pin(store),
        _("Set the scale's port in {file}.", file=file): settings.scale.port,
        _("Set the printer's address, device or port in {file}.", file=file): settings.printer.destinations,
    }
    missing: list[str] = [advice for advice, met in needs.items() if not met]
    if settings.hub.office:
        return [_("This is an office of the hub, and not a scale.")]
    if settings.hub.url:
        return missing  # another scale's edit must not keep this one closed: such products are withheld
    # Imports refuse these, but the label's settings may have changed since.
    if problems := describe_problems(
        settings, [each for each in read_products(store) if each.on_sale], find_label_problem
    ):
        missing.append(_("With these settings, labels would be wrong. {problems}", problems=problems))
    return missing


class Installer:
    def __init__(self, store: Store, require_manager: Callable[[], None]) -> None:
        self._store, self._require_manager = store, require_manager
        self._file = store.folder / SETTINGS_FILE

    def obstacles(self) -> list[str]:
        return find_blockers(self._store)

    def require_devices(self) -> None:
        try:
            with self._store.lock_kiosk():
                return
        except UserError:
            raise UserError(_("The kiosk is using the devices. Choose Set-up on the kiosk itself.")) from None

    def with_changes(self, **sections: Values) -> Settings:
        return edit_settings_file(self._file, sections)[0]

    def set(self, **sections: Values) -> None:
        self._require_manager()
        old, (new, text) = self._store.settings, edit_settings_file(self._file, sections)
        if (old.store.currency, old.scale.unit) != (new.store.currency, new.scale.unit) and read_products(self._store):
            raise UserError(
                _(
                    "There are prices in {currency} and {unit} already.",
                    currency=old.store.currency,
                    unit=old.scale.unit,
                )
            )
        write_settings(self._file, text)
        self._store.settings = new

    def set_country(self, country: Region) -> None:
        here = get_localzone_name() or ""
        zone = here if here.split("/")[0] == country.time_zone.split("/")[0] != "Europe" else country.time_zone
        store = country.store_settings | {"time_zone": zone}
        scale = country.scale_settings
        # What was found at the scale and the till is better than the country's guess.
        if self._store.settings.scale.port or read_products(self._store):
            self.set(store=store)
        else:
            self.set(store=store, scale=scale, label={"barcode": country.barcode})

    def serial_ports(self) -> list[str]:
        return list_serial_ports()

    def usb_printers(self) -> list[str]:
        return list_usb_printers()

    def cameras(self) -> list[str]:
        return list_cameras()

    def find_scale(self, port: str) -> dict[str, object]:
        """Its settings, which are not saved until its weight has been confirmed."""
        with explain_port_errors(port):
            found = detect_scale(port)
        if found is None:
            raise UserError(
                _("No scale answers there. Check its cable, its till protocol, and that it is not set to 斤.")
            )
        return {"port": port, "decimals": None, "omits_point": None} | suggest_scale_settings(found)

    def weigh(self, scale: Values) -> Decimal:
        """As the kiosk would with these settings. It takes a load, since nothing looks the same in any unit."""
        settings, end = self.with_changes(scale=scale), time.monotonic() + PATIENCE
        with explain_port_errors(settings.scale.port):
            for heard in make_scale(settings.scale).listen(lambda: time.monotonic() > end):
                if isinstance(heard, Reading) and heard.stable and heard.weight and heard.unit:
                    weight = to_display_weight(heard.weight, heard.unit, settings.scale.unit)
                    if weight and (grams := settings.rules.grams(weight)) >= settings.scale.minimum:
                        if settings.scale.interval and grams % settings.scale.interval:
                            raise UserError(_("The scale shows {weight}, so its interval is another.", weight=weight))
                        return weight
        raise UserError(_("No steady weight came. Put something on the scale, and try again."))

    def try_printer(self) -> None:
        finding = check_printer(self._store, test_label=True)
        if finding.verdict is Verdict.FAILED:
            raise UserError(join_messages(" ", [finding.detail, finding.advice]))

    def try_barcode(self, pattern: BarcodePattern, item: str, for_pieces: bool) -> str:
        """Prints a label whose figures tell this layout from its neighbours. Returns what the till should show."""
        settings = self._store.settings
        rules, localizer = (
            replace(settings.rules, barcodes=Barcodes((pattern,), (pattern,))),
            Localizer(settings, settings.store.language),
        )
        weight, count = (
            Decimal("1.20") + (Decimal("0.000") if rules.unit == "kg" else 0),
            3 if pattern.has_field("N") else 1,
        )
        for amount in "41.15", "15", "1500":  # the first that it holds exactly
            each = rules.as_money(Decimal(amount))
            product = Product(item, "TEST", each, Per.EACH if for_pieces else Per(rules.unit))
            if isinstance(quote := price(rules, product, Load(weight), count), Quote):
                break
        else:
            raise UserError(_("No layout gives this barcode for that item and amount. Please check all three."))
        shown = (
            localizer.money(quote.total)
            if pattern.has_field("P")
            else f"× {count}"
            if for_pieces
            else localizer.weight(weight)
        )
        expected = _("The till should show item {item}: {amount}", item=item, amount=shown)
        staff = staff_localizer(settings)
        label = draw_label(localizer, replace(product, name=staff.translate(expected)), quote, self._store.today())
        printer = (
            make_printer(settings.printer, settings.label.dpi, self._store.folder)
            if settings.printer.destinations
            else None
        )
        if (
            not printer
            or printer.status() is not PrinterStatus.READY
            or printer.print(label, "test") is PrintResult.FAILED
        ):
            raise UserError(_("The test label did not print. Set up the printer first."))
        return expected

    def look(self, source: str) -> Pixels:
        """The camera's whole picture. It is shown, and never stored."""
        camera = make_camera(CameraSettings(source=source, platter=(0, 0, 1, 1), lock_exposure=False))
        try:
            frames = camera.frames() if camera else iter(())
            return [frame.pixels for _, frame in zip(range(SETTLING_FRAMES), frames, strict=False)][-1]
        except (OSError, IndexError):
            raise UserError(
                _("That camera gives no picture. Check its cable, its lens cover or its address.")
            ) from None
