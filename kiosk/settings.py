"""A store's settings.toml."""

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

from hardware.link import FlowControl
from hardware.printers.language import Paper
from hardware.printers.languages import LANGUAGES as PRINTER_LANGUAGES
from hardware.scales.protocols import PROTOCOLS
from kiosk.catalog.vocabulary import COLUMN_NAMES, IGNORE
from kiosk.chain.address import checked_url
from kiosk.errors import UserError
from kiosk.selling.barcodes import Barcodes, GtinBarcode, parse_patterns
from kiosk.selling.pricing import Rules
from kiosk.selling.units import WeightUnit, parse_grams
from kiosk.wording import LANGUAGES


def _one_of(*names: str) -> AfterValidator:
    def check(name: str) -> str:
        if (name := name.lower()) not in names:
            raise ValueError(f'"{name}" is not one of {", ".join(filter(None, names))}')
        return name

    return AfterValidator(check)


def _locale(name: str) -> str:
    try:
        return str(Locale.parse(name.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f'"{name}" is not a locale such as de_DE') from None


def _currency(code: str) -> str:
    if not is_currency(code := code.upper()):
        raise ValueError(f'"{code}" is not a currency code such as EUR')
    return code


def _code_page(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f'"{name}" is not an encoding such as cp1252') from None
    return name


def _time_zone(name: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone such as Europe/Berlin or Asia/Shanghai') from None


def _framing(text: str) -> str:
    if not re.fullmatch("[78][NEO][12]", text := text.upper().replace("-", "")):
        raise ValueError(f'"{text}" is not data bits, parity and stop bits, such as 8N1 or 7E1')
    return text


def _host_and_port(address: str) -> tuple[str, int] | None:
    parts = urlsplit(address if "//" in address else f"//{address}")
    if address and not parts.hostname:
        raise ValueError(f'"{address}" is not an address such as printer.local:9100')
    return (parts.hostname, parts.port or 9100) if parts.hostname else None


def _price_unit(text: str) -> str:
    from kiosk.catalog.lists.units import read_unit

    if text and read_unit(text, "CNY").per is None:  # the currency in which every unit is known
        raise ValueError(f'"{text}" is not a unit such as kg, 500g or each')
    return text


def _layout(patterns: object) -> str:
    text = " ".join(map(str, patterns)) if isinstance(patterns, list) else str(patterns)
    parse_patterns(text)
    return text


Grams = Annotated[Decimal, PlainValidator(lambda text: parse_grams(str(text or "0 g")))]
Layout = Annotated[str, BeforeValidator(_layout)]
Lowered = BeforeValidator(lambda text: str(text).lower())
Whole = BeforeValidator(lambda size: int(size) if isinstance(size, Decimal) else size)  # 2¼ inches are 57.15 mm
Pairs = BeforeValidator(lambda table: tuple(table.items()) if isinstance(table, dict) else table)  # to be hashable
Underscored = BeforeValidator(lambda name: str(name).strip().replace(" ", "_"))
PriceUnit = Annotated[str, AfterValidator(_price_unit)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


Section = TypeVar("Section", bound=_Section)


class StoreSettings(_Section):
    name: str
    language: Annotated[str, _one_of(*LANGUAGES)]
    second_language: Annotated[str, _one_of("", *LANGUAGES)] = ""
    locale: Annotated[str, AfterValidator(_locale)]
    currency: Annotated[str, AfterValidator(_currency)]
    price_step: (
        Annotated[Decimal, Field(gt=0, le=1000), BeforeValidator(lambda step: str(step).replace(",", "."))] | None
    ) = None
    time_zone: Annotated[ZoneInfo, PlainValidator(_time_zone)]
    code_page: Annotated[str, AfterValidator(_code_page)]

    @model_validator(mode="after")
    def _step_is_payable(self) -> Self:
        if self.price_step and self.price_step.scaleb(get_currency_precision(self.currency)) % 1:
            raise ValueError(f"price_step {self.price_step} is finer than {self.currency} can be paid")
        return self


class ScaleSettings(_Section):
    port: str = ""
    protocol: Annotated[str, _one_of(*PROTOCOLS)] = "st-gs"
    baud: Annotated[int, Field(gt=0)] | None = None
    framing: Annotated[str, AfterValidator(_framing)] | None = None
    unit: Annotated[WeightUnit, Lowered]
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
            raise ValueError("minimum must be above 10 g, which counts as empty, and below capacity")
        if self.heaviest_container > 9999:
            raise ValueError("heaviest_container must be under 10 kg, to fit a tare sticker")
        return self


class PrinterSettings(_Section):
    address: Annotated[tuple[str, int] | None, PlainValidator(lambda text: _host_and_port(str(text)))] = None
    port: str = ""
    device: str = ""
    png_folder: str = ""
    language: Annotated[
        str, _one_of(*PRINTER_LANGUAGES), BeforeValidator(lambda name: re.sub("[/-]", "", str(name)))
    ] = "zpl"
    reports_status: bool = True
    baud: Annotated[int, Field(gt=0)] = 9600
    flow_control: Annotated[FlowControl, Lowered] = "rts-cts"
    paper: Annotated[Paper, Lowered] | None = None
    gap_mm: Annotated[int, Field(ge=0, le=25)] = 2
    darkness: Annotated[int, Field(ge=0, le=100)] | None = None
    invert: bool = False
    compress: bool | None = None

    @property
    def destinations(self) -> list[str]:
        return [name for name in ("address", "port", "device", "png_folder") if getattr(self, name)]

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if len(self.destinations) > 1:
            raise ValueError(f"set only one of {' and '.join(self.destinations)}")
        return self


class LabelSettings(_Section):
    barcode: Layout
    piece_barcode: Layout | None = None
    markdown_barcode: Layout | None = None
    gtin_barcode: Annotated[GtinBarcode, Lowered] = ""
    width_mm: Annotated[int, Field(ge=30, le=120), Whole] = 58
    height_mm: Annotated[int, Field(ge=25, le=200), Whole] = 40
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
        if any(each.holds("N") or not (each.holds("P") or each.holds("W")) for each in barcodes.weighed):
            raise ValueError("barcode is for weighed goods, so it must hold a price (P) or a weight (W), and no count")
        if self.piece_barcode and any(each.holds("W") for each in barcodes.pieces):
            raise ValueError("piece_barcode must hold a price (P) or a count (N), since pieces are not weighed")
        if not all(each.holds("P") for each in barcodes.marked_down):
            raise ValueError("markdown_barcode must hold a price (P)")
        if self.width_mm < barcodes.least_width_mm:
            raise ValueError(f"these barcodes need a label at least {barcodes.least_width_mm} mm wide")
        return self


class CameraSettings(_Section):
    source: str = ""
    platter: tuple[Share, Share, Share, Share] | None = None
    lock_exposure: bool = True
    learn_from_sales: bool = True
    warn_of_mixed: bool = True

    @model_validator(mode="after")
    def _platter_is_marked(self) -> Self:
        if self.source and not self.platter:
            raise ValueError(
                "set platter = [left, top, right, bottom], so that shoppers stay out of stored photos; "
                "[0, 0, 1, 1] if the camera sees nothing but the platter"
            )
        if self.platter and not (self.platter[0] < self.platter[2] and self.platter[1] < self.platter[3]):
            raise ValueError("platter is [left, top, right, bottom], with left < right and top < bottom")
        return self


class ScreenSettings(_Section):
    languages: tuple[Annotated[str, _one_of(*LANGUAGES)], ...] = LANGUAGES
    sound: bool = True


class PriceListSettings(_Section):
    folder: str = ""
    replace: bool = False
    columns: Annotated[tuple[tuple[str, Annotated[str, _one_of(*COLUMN_NAMES, IGNORE), Underscored]], ...], Pairs] = ()
    units: Annotated[tuple[tuple[str, PriceUnit], ...], Pairs] = ()
    per: PriceUnit = ""


class SalePhotoSettings(_Section):
    days: Annotated[int, Field(ge=0, le=30)] = 30
    megabytes: Annotated[int, Field(ge=0)] = 2000


class BackupSettings(_Section):
    folder: str = ""


class HubSettings(_Section):
    url: Annotated[str, AfterValidator(lambda url: url and checked_url(url))] = Field(default="", repr=False)
    office: bool = False
    own_prices: bool = False


class Settings(_Section):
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
            raise ValueError("the scale and the printer are set to one port")
        return self

    @property
    def shopper_languages(self) -> tuple[str, ...]:
        named = self.store.language, self.store.second_language, *self.screen.languages
        return tuple(dict.fromkeys(filter(None, named)))

    @cached_property
    def rules(self) -> Rules:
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


def validated(section: type[Section], values: dict[str, Any], heading: str) -> Section:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        lines = [
            f"  {'.'.join(map(str, each['loc'])) or 'all'}: "
            + ("no such setting" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, "))
            for each in error.errors()
        ]
        raise UserError("\n".join([f"{heading}:", *lines])) from None
