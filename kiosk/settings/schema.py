"""The schema of a store's settings.toml: one class for each section. docs/settings.md describes every setting."""

import re
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_precision, is_currency
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from hardware.link import FlowControl
from hardware.printers.driver import LANGUAGES as PRINTER_LANGUAGE_NAMES
from hardware.printers.printer import Paper
from hardware.scales.driver import PROTOCOLS
from kiosk.errors import UserError
from kiosk.messages import LANGUAGES, _, join_messages
from kiosk.selling.barcodes import Barcodes, GtinBarcode, parse_patterns
from kiosk.selling.pricing import Rules
from kiosk.selling.units import WeightUnit, parse_grams
from kiosk.settings.hub_url import check_hub_url

DEFAULT_PRINTER_PORT = 9100

# What [price_list] columns may say that a column is. `kiosk.catalog` gives these their meaning.
IGNORE = "ignore"
COLUMN_NAMES = (
    "code",
    "name",
    "price",
    "per",
    "second_name",
    "category",
    "tare",
    "shelf_life",
    "origin",
    "note",
    "till_code",
    "ean",
    "gtin",
    "recipe",
    "piece",
    "variation",
    "by_weight",
    "status",
)


def _one_of(*names: str) -> AfterValidator:
    """Return a validator that accepts these names in any case."""

    def check(text: str) -> str:
        name = text.lower()
        if name not in names:
            choices = ", ".join(filter(None, names))
            raise ValueError(_('"{name}" is not one of {choices}', name=name, choices=choices))
        return name

    return AfterValidator(check)


def _parse_locale(name: str) -> str:
    try:
        return str(Locale.parse(name.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise ValueError(_('"{name}" is not a locale such as de_DE', name=name)) from None


def _parse_currency(text: str) -> str:
    code = text.upper()
    if not is_currency(code):
        raise ValueError(_('"{code}" is not a currency code such as EUR', code=code))
    return code


def _check_code_page(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(_('"{name}" is not an encoding such as cp1252', name=name)) from None
    return name


def _parse_time_zone(name: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        raise ValueError(_('"{name}" is not a time zone such as Europe/Berlin or Asia/Shanghai', name=name)) from None


def _parse_framing(text: str) -> str:
    framing = text.upper().replace("-", "")
    if not re.fullmatch("[78][NEO][12]", framing):
        raise ValueError(_('"{text}" is not data bits, parity and stop bits, such as 8N1 or 7E1', text=framing))
    return framing


def _parse_address(value: object) -> tuple[str, int] | None:
    """Return a printer's host and port, or None for an empty address."""
    address = str(value)
    if not address:
        return None
    parts = urlsplit(address if "//" in address else f"//{address}")
    if not parts.hostname:
        raise ValueError(_('"{address}" is not an address such as printer.local:9100', address=address))
    return parts.hostname, parts.port or DEFAULT_PRINTER_PORT


def _check_barcode_patterns(patterns: object) -> str:
    """Return one pattern or a list of them as one text, if all can be parsed."""
    text = " ".join(map(str, patterns)) if isinstance(patterns, list) else str(patterns)
    parse_patterns(text)
    return text


def _drop_fraction(size: object) -> object:
    """Round a label's size down to whole millimetres, since 2¼ inches are 57.15 mm."""
    return int(size) if isinstance(size, Decimal) else size


def _table_to_pairs(table: object) -> object:
    """Turn a TOML table into a tuple of pairs, so that the settings can be hashed."""
    return tuple(table.items()) if isinstance(table, dict) else table


Lowercase = BeforeValidator(lambda text: str(text).lower())
DecimalComma = BeforeValidator(lambda number: str(number).replace(",", "."))
WithoutPunctuation = BeforeValidator(lambda name: re.sub("[/-]", "", str(name)))  # ESC/POS is escpos
SpacesAsUnderscores = BeforeValidator(lambda name: str(name).strip().replace(" ", "_"))
WholeMillimetres = BeforeValidator(_drop_fraction)
FromTable = BeforeValidator(_table_to_pairs)

Grams = Annotated[Decimal, PlainValidator(lambda text: parse_grams(str(text or "0 g")))]
BarcodePatterns = Annotated[str, BeforeValidator(_check_barcode_patterns)]
ColumnName = Annotated[str, _one_of(*COLUMN_NAMES, IGNORE), SpacesAsUnderscores]
Fraction = Annotated[float, Field(ge=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


Section = TypeVar("Section", bound=_Section)


class StoreSettings(_Section):
    """The shop's name, languages, money and time zone."""

    name: str
    language: Annotated[str, _one_of(*LANGUAGES)]
    second_language: Annotated[str, _one_of("", *LANGUAGES)] = ""
    locale: Annotated[str, AfterValidator(_parse_locale)]
    currency: Annotated[str, AfterValidator(_parse_currency)]
    price_step: Annotated[Decimal, Field(gt=0, le=1000), DecimalComma] | None = None
    time_zone: Annotated[ZoneInfo, PlainValidator(_parse_time_zone)]
    code_page: Annotated[str, AfterValidator(_check_code_page)]

    @model_validator(mode="after")
    def _step_is_payable(self) -> Self:
        if self.price_step and self.price_step.scaleb(get_currency_precision(self.currency)) % 1:
            raise ValueError(
                _(
                    "price_step {step} is finer than {currency} can be paid",
                    step=self.price_step,
                    currency=self.currency,
                )
            )
        return self


class ScaleSettings(_Section):
    """How the scale is connected, and what it can weigh."""

    port: str = ""
    protocol: Annotated[str, _one_of(*PROTOCOLS)] = "st-gs"
    baud: Annotated[int, Field(gt=0)] | None = None
    framing: Annotated[str, AfterValidator(_parse_framing)] | None = None
    unit: Annotated[WeightUnit, Lowercase]
    decimals: Annotated[int, Field(ge=1, le=4)] | None = None
    omits_point: bool = False
    capacity: Grams = Decimal(15_000)
    minimum: Grams = Decimal(40)
    bag: Grams = Decimal(0)
    interval: Grams | None = None
    heaviest_container: Grams = Decimal(2000)

    @model_validator(mode="after")
    def _range_is_usable(self) -> Self:
        if not 10 < self.minimum < self.capacity:
            raise ValueError(_("minimum must be above 10 g, which counts as empty, and below capacity"))
        if self.heaviest_container > 9999:
            raise ValueError(_("heaviest_container must be under 10 kg, to fit a tare sticker"))
        return self


class PrinterSettings(_Section):
    """Where labels are sent, and in which printer language."""

    address: Annotated[tuple[str, int] | None, PlainValidator(_parse_address)] = None
    port: str = ""
    device: str = ""
    png_folder: str = ""
    language: Annotated[str, _one_of(*PRINTER_LANGUAGE_NAMES), WithoutPunctuation] = "zpl"
    reports_status: bool = True
    baud: Annotated[int, Field(gt=0)] = 9600
    flow_control: Annotated[FlowControl, Lowercase] = "rts-cts"
    paper: Annotated[Paper, Lowercase] | None = None
    gap_mm: Annotated[int, Field(ge=0, le=25)] = 2
    darkness: Annotated[int, Field(ge=0, le=100)] | None = None
    invert: bool = False
    compress: bool | None = None

    @property
    def destinations(self) -> list[str]:
        """The names of the settings that say where labels go, and are set."""
        return [name for name in ("address", "port", "device", "png_folder") if getattr(self, name)]

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if len(self.destinations) > 1:
            raise ValueError(_("set only one of {names}", names=" and ".join(self.destinations)))
        return self


class LabelSettings(_Section):
    """The label's size and font, and the barcodes that the till reads."""

    barcode: BarcodePatterns
    piece_barcode: BarcodePatterns | None = None
    markdown_barcode: BarcodePatterns | None = None
    gtin_barcode: Annotated[GtinBarcode, Lowercase] = ""
    width_mm: Annotated[int, Field(ge=30, le=120), WholeMillimetres] = 58
    height_mm: Annotated[int, Field(ge=25, le=200), WholeMillimetres] = 40
    dpi: Annotated[Literal[203, 300], BeforeValidator(lambda dpi: int(str(dpi)))] = 203
    font: str = ""

    @property
    def barcodes(self) -> Barcodes:
        pieces = parse_patterns(self.piece_barcode or self.barcode, for_pieces=True)
        marked_down = parse_patterns(self.markdown_barcode) if self.markdown_barcode else ()
        return Barcodes(parse_patterns(self.barcode), pieces, self.gtin_barcode, marked_down)

    @model_validator(mode="after")
    def _barcodes_are_usable(self) -> Self:
        barcodes = self.barcodes
        for pattern in barcodes.weighed:
            has_price_or_weight = pattern.has_field("P") or pattern.has_field("W")
            if pattern.has_field("N") or not has_price_or_weight:
                raise ValueError(
                    _("barcode is for weighed goods, so it must hold a price (P) or a weight (W), and no count")
                )
        if self.piece_barcode and any(pattern.has_field("W") for pattern in barcodes.pieces):
            raise ValueError(_("piece_barcode must hold a price (P) or a count (N), since pieces are not weighed"))
        if not all(pattern.has_field("P") for pattern in barcodes.marked_down):
            raise ValueError(_("markdown_barcode must hold a price (P)"))
        if self.width_mm < barcodes.min_width_mm:
            raise ValueError(_("these barcodes need a label at least {width} mm wide", width=barcodes.min_width_mm))
        return self


class CameraSettings(_Section):
    """Which camera is used, and where the platter is in its picture."""

    source: str = ""
    platter: tuple[Fraction, Fraction, Fraction, Fraction] | None = None
    lock_exposure: bool = True
    learn_from_sales: bool = True
    warn_of_mixed: bool = True

    @model_validator(mode="after")
    def _platter_is_marked(self) -> Self:
        if self.source and not self.platter:
            raise ValueError(
                _(
                    "set platter = [left, top, right, bottom], so that shoppers stay out of stored photos; "
                    "[0, 0, 1, 1] if the camera sees nothing but the platter"
                )
            )
        if self.platter:
            left, top, right, bottom = self.platter
            if left >= right or top >= bottom:
                raise ValueError(_("platter is [left, top, right, bottom], with left < right and top < bottom"))
        return self


class ScreenSettings(_Section):
    """The languages and sound of the shopper's screen."""

    languages: tuple[Annotated[str, _one_of(*LANGUAGES)], ...] = LANGUAGES
    sound: bool = True


class PriceListSettings(_Section):
    """The watched folder, and what staff have said that a list's columns and units mean."""

    folder: str = ""
    replace: bool = False
    columns: Annotated[tuple[tuple[str, ColumnName], ...], FromTable] = ()
    units: Annotated[tuple[tuple[str, str], ...], FromTable] = ()  # these and `per` are checked when a list is read
    per: str = ""


class SalePhotoSettings(_Section):
    """How long sale photos are kept, and how much of the disk they may take."""

    days: Annotated[int, Field(ge=0, le=30)] = 30
    megabytes: Annotated[int, Field(ge=0)] = 2000


class BackupSettings(_Section):
    """Where the nightly backups go."""

    folder: str = ""


class HubSettings(_Section):
    """This machine's login and role at a hub. `hub join` writes these."""

    url: Annotated[str, AfterValidator(lambda url: url and check_hub_url(url))] = Field(default="", repr=False)
    office: bool = False
    own_prices: bool = False


class Settings(_Section):
    """All of a store's settings."""

    store: StoreSettings
    scale: ScaleSettings
    printer: PrinterSettings = PrinterSettings()
    label: LabelSettings
    camera: CameraSettings = CameraSettings()
    screen: ScreenSettings = ScreenSettings()
    price_list: PriceListSettings = PriceListSettings()
    sale_photos: SalePhotoSettings = SalePhotoSettings()
    backup: BackupSettings = BackupSettings()
    hub: HubSettings = HubSettings()

    @model_validator(mode="after")
    def _ports_differ(self) -> Self:
        if self.scale.port and self.scale.port in (self.printer.port, self.printer.device):
            raise ValueError(_("the scale and the printer are set to one port"))
        return self

    @property
    def shopper_languages(self) -> tuple[str, ...]:
        """The languages that the shopper's screen offers, with the store's own first."""
        named = (self.store.language, self.store.second_language, *self.screen.languages)
        return tuple(dict.fromkeys(filter(None, named)))

    @cached_property
    def rules(self) -> Rules:
        """The settings that weighing and pricing depend on."""
        decimals = get_currency_precision(self.store.currency)
        return Rules(
            unit=self.scale.unit,
            capacity_grams=self.scale.capacity,
            minimum_grams=self.scale.minimum,
            bag_grams=self.scale.bag,
            currency_decimals=decimals,
            price_step=self.store.price_step or Decimal(1).scaleb(-decimals),
            barcodes=self.label.barcodes,
            heaviest_container_grams=self.scale.heaviest_container,
            interval_grams=self.scale.interval,
        )


def validate_section(section: type[Section], values: dict[str, Any], heading: str) -> Section:
    """Return the values as a section. If any is invalid, raise a UserError that lists them under the heading."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        lines: list[str] = [join_messages("", [heading, ":"])]
        lines += [_describe_problem(problem) for problem in error.errors()]
        raise UserError(join_messages("\n", lines)) from None


def _describe_problem(problem: ErrorDetails) -> str:
    setting = ".".join(map(str, problem["loc"])) or "all"
    cause = problem["msg"]
    if problem["type"] == "extra_forbidden":
        cause = _("no such setting")
    elif problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])  # our own validator's message, which is translatable
    return join_messages("", ["  ", setting, ": ", cause])
