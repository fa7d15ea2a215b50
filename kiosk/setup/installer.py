"""What the set-up wizard does: it finds and tries a shop's devices, and saves the settings that worked.

Most of these functions wait for a device, so the wizard runs them on the worker thread. Each reports a failure as a
UserError that can be translated.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import islice

from tzlocal import get_localzone_name

from hardware.cameras.source import CameraError, Pixels
from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.detection import detect_scale
from hardware.scales.driver import Silence
from kiosk.catalog.fields import format_weight
from kiosk.catalog.sellable import describe_problems, find_label_problem
from kiosk.devices import make_camera, make_printer, make_scale, suggest_scale_settings
from kiosk.errors import UserError
from kiosk.i18n import Localizer, staff_localizer
from kiosk.labels.layout import draw_label
from kiosk.messages import _
from kiosk.selling.barcodes import BarcodePattern, Barcodes
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per, to_display_weight
from kiosk.settings.file import edit_settings_file, write_settings
from kiosk.settings.regions import Region
from kiosk.settings.schema import CameraSettings, Settings
from kiosk.setup.device_checks import check_printer, diagnose_camera_fault
from kiosk.setup.findings import Verdict, explain_port_errors
from kiosk.storage.catalog import read_products
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import Store

# New values by section and name. None removes a setting.
SettingsChanges = Mapping[str, Mapping[str, object]]

LOAD_TIMEOUT = 4.0
WARM_UP_FRAMES = 5  # for a camera to adjust its exposure

# The figures of a barcode's test label. A till that expects a slightly different pattern reads other figures.
TEST_WEIGHTS = {"kg": Decimal("1.200"), "lb": Decimal("1.20")}
TEST_COUNT = 3
TEST_PRICES = (Decimal("41.15"), Decimal(15), Decimal(1500))  # the first whose total fits the pattern is used


def find_blockers(store: Store) -> list[str]:
    """Return the reasons why a store may not sell yet, which are none if it may."""
    settings = store.settings
    if settings.hub.office:
        return [_("This is an office of the hub, and not a scale.")]
    blockers: list[str] = []
    if not has_manager_pin(store):
        blockers.append(_("Set a manager's PIN with `greengrocer pin`."))
    if not settings.scale.port:
        blockers.append(_("Set the scale's port in {file}.", file=store.paths.settings))
    if not settings.printer.destinations:
        blockers.append(_("Set the printer's address, device or port in {file}.", file=store.paths.settings))
    # Imports refuse products whose label would be wrong, but the label's settings may have changed since.
    # With a hub such products are only withheld, since another scale's edit must not keep this one closed.
    if not settings.hub.url:
        on_sale = [product for product in read_products(store) if product.on_sale]
        if problems := describe_problems(settings, on_sale, find_label_problem):
            blockers.append(_("With these settings, labels would be wrong. {problems}", problems=problems))
    return blockers


def require_free_devices(store: Store) -> None:
    """Raise UserError if a running kiosk holds the store's devices."""
    try:
        with store.lock_kiosk():
            return
    except UserError:
        raise UserError(_("The kiosk is using the devices. Choose Set-up on the kiosk itself.")) from None


def preview_settings(store: Store, changes: SettingsChanges) -> Settings:
    """Return the settings as they would be after the changes, or raise UserError if they would be invalid."""
    settings, _text = edit_settings_file(store.paths.settings, changes)
    return settings


def save_settings(store: Store, changes: SettingsChanges) -> None:
    """Change the store's settings. The currency and the unit cannot change once there are prices in them."""
    old = store.settings
    new, text = edit_settings_file(store.paths.settings, changes)
    changes_prices = new.store.currency != old.store.currency or new.scale.unit != old.scale.unit
    if changes_prices and read_products(store):
        raise UserError(
            _(
                "There are prices in {currency} and {unit} already, so the currency and the unit cannot be changed.",
                currency=old.store.currency,
                unit=old.scale.unit,
            )
        )
    write_settings(store.paths.settings, text)
    store.settings = new


def apply_region(store: Store, region: Region) -> None:
    """Save a country's usual settings."""
    changes = {"store": region.store_settings | {"time_zone": _choose_time_zone(region)}}
    # What was found at the scale and the till is better than a guess from the country.
    if not store.settings.scale.port and not read_products(store):
        changes["scale"] = region.scale_settings
        changes["label"] = {"barcode": region.barcode}
    save_settings(store, changes)


def _choose_time_zone(region: Region) -> str:
    """Return the PC's own time zone if the country may well use it, and otherwise the country's usual one."""
    pc_zone = get_localzone_name() or ""
    area = time_zone_area(region.time_zone)
    # Each European country in the table has one main zone. Elsewhere, the PC knows which of several is right.
    if area != "Europe" and time_zone_area(pc_zone) == area:
        return pc_zone
    return region.time_zone


def time_zone_area(name: str) -> str:
    """Return the first part of a time zone's name, such as Europe."""
    return name.split("/")[0]


def find_scale(port: str) -> dict[str, object]:
    """Search a port for a scale, and return its values for the [scale] section. Nothing is saved."""
    with explain_port_errors(port):
        detected = detect_scale(port)
    if detected is None:
        raise UserError(_("No scale answers there. Check its cable, its till protocol, and that it is not set to 斤."))
    # None removes what was set for an earlier scale.
    return {"port": port, "decimals": None, "omits_point": None} | suggest_scale_settings(detected)


def weigh_test_load(store: Store, scale_changes: Mapping[str, object]) -> Decimal:
    """Return a load's weight as the kiosk would read it after these changes to the [scale] section.

    It waits for a load, since an empty platter reads the same in any unit.
    """
    settings = preview_settings(store, {"scale": scale_changes})
    with explain_port_errors(settings.scale.port):
        weight = _wait_for_load(settings)
    interval = settings.scale.interval
    if interval and settings.rules.grams(weight) % interval:
        shown = f"{weight} {settings.scale.unit}"
        raise UserError(
            _(
                "{weight} is not a multiple of {interval}. Check the interval on the scale's plate.",
                weight=shown,
                interval=format_weight(interval),
            )
        )
    return weight


def _wait_for_load(settings: Settings) -> Decimal:
    deadline = time.monotonic() + LOAD_TIMEOUT
    for event in make_scale(settings.scale).listen(lambda: time.monotonic() > deadline):
        if isinstance(event, Silence) or not (event.stable and event.weight and event.unit):
            continue
        weight = to_display_weight(event.weight, event.unit, settings.scale.unit)
        if weight and settings.rules.grams(weight) >= settings.scale.minimum:
            return weight
    raise UserError(_("No steady weight came. Put something on the scale, and try again."))


def print_test_label(store: Store) -> None:
    """Print the doctor's test label, or raise UserError with the cause and the remedy."""
    finding = check_printer(store, test_label=True)
    if finding.verdict is Verdict.FAILED:
        raise finding.as_error()


def print_barcode_test(store: Store, pattern: BarcodePattern, item: str, for_pieces: bool) -> str:
    """Print a label in a pattern for the till to scan. Return a sentence that says what the till should then show."""
    settings = store.settings
    localizer = Localizer(settings, settings.store.language)
    product, quote = _price_test_sale(settings, pattern, item, for_pieces)
    if pattern.has_field("P"):
        amount = localizer.money(quote.total)
    elif quote.net is None:
        amount = f"× {quote.count}"
    else:
        amount = localizer.weight(quote.net)
    expected = _("The till should show item {item}: {amount}", item=item, amount=amount)
    product = replace(product, name=staff_localizer(settings).translate(expected))
    label = draw_label(localizer, product, quote, store.today())

    if settings.printer.destinations:
        printer = make_printer(settings.printer, settings.label.dpi, store.folder)
        if printer.status() is PrinterStatus.READY and printer.print(label, "test") is not PrintResult.FAILED:
            return expected
    raise UserError(_("The test label did not print. Set up the printer first."))


def _price_test_sale(settings: Settings, pattern: BarcodePattern, item: str, for_pieces: bool) -> tuple[Product, Quote]:
    rules = replace(settings.rules, barcodes=Barcodes(weighed=(pattern,), pieces=(pattern,)))
    per = Per.EACH if for_pieces else Per(rules.unit)
    count = TEST_COUNT if pattern.has_field("N") else 1
    for unit_price in TEST_PRICES:
        product = Product(item, "TEST", rules.as_money(unit_price), per)
        quote = price(rules, product, Load(TEST_WEIGHTS[rules.unit]), count)
        if isinstance(quote, Quote):
            return product, quote
    raise UserError(_("No layout gives this barcode for that item and amount. Please check all three."))


def capture_preview(source: str) -> Pixels:
    """Return a camera's whole picture, on which the platter is to be marked. It must be shown only, never stored."""
    camera = make_camera(CameraSettings(source=source, platter=(0, 0, 1, 1), lock_exposure=False))
    if camera is None:
        raise UserError(_("The camera cannot be opened."))
    try:
        frames = list(islice(camera.frames(), WARM_UP_FRAMES))
    except CameraError as error:
        raise diagnose_camera_fault(source, error.fault).as_error() from None
    return frames[-1].pixels
