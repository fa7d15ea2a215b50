"""What the weighing state machine hears, and what it asks to have done."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Reading
from kiosk.selling.pricing import Quote
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from hardware.cameras.source import Pixels


@dataclass(frozen=True)
class Sighting:
    """What the camera made of a load."""

    ranking: tuple[tuple[str, float], ...]  # product code and probability, best first
    unsure: bool
    bag: bool
    model: str
    photo: "Pixels | None" = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Offer:
    """What a tile shows, frozen. A tap names this, never a place on the screen."""

    load: int
    turn: int
    product: Product
    count: int | None
    quote: Quote | None  # None while there is no price to show


@dataclass(frozen=True)
class Sale:
    turn: int
    product: Product
    quote: Quote
    language: str
    offered: tuple[str, ...]
    sighting: Sighting | None
    seconds: float | None  # since the goods were put down


# Events


@dataclass(frozen=True)
class Tick:
    pass


@dataclass(frozen=True)
class Weighed:
    reading: Reading


@dataclass(frozen=True)
class ScaleLost:
    pass


@dataclass(frozen=True)
class PrinterReported:
    status: PrinterStatus


@dataclass(frozen=True)
class CatalogChanged:
    products: tuple[Product, ...]


@dataclass(frozen=True)
class Recognised:
    load: int
    settled: bool  # the frame was taken after the weight settled
    sighting: Sighting | None  # None without a camera or a model


@dataclass(frozen=True)
class Tapped:
    offer: Offer
    language: str


@dataclass(frozen=True)
class BagToggled:
    pass


@dataclass(frozen=True)
class VoidAsked:
    sale_id: str


@dataclass(frozen=True)
class SaleRefused:
    """Nothing was recorded or printed. If the printer was ready, the ledger was at fault."""

    printer: PrinterStatus


@dataclass(frozen=True)
class SaleFinished:
    sale_id: str
    result: PrintResult


@dataclass(frozen=True)
class VoidFinished:
    recorded: bool


Event = (
    Tick
    | Weighed
    | ScaleLost
    | PrinterReported
    | CatalogChanged
    | Recognised
    | Tapped
    | BagToggled
    | VoidAsked
    | SaleRefused
    | SaleFinished
    | VoidFinished
)


# Effects


@dataclass(frozen=True)
class Recognise:
    """Answered by Recognised."""

    load: int
    settled: bool
    after: float  # use no frame taken before this moment


@dataclass(frozen=True)
class Sell:
    """Answered by SaleRefused or SaleFinished."""

    sale: Sale


@dataclass(frozen=True)
class Void:
    """Answered by VoidFinished."""

    sale_id: str


@dataclass(frozen=True)
class ZeroScale:
    pass


@dataclass(frozen=True)
class ClearTare:
    pass


Effect = Recognise | Sell | Void | ZeroScale | ClearTare
