"""What the weighing state machine hears, and what it asks to have done."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Reading
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Quote
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from hardware.cameras.source import Pixels


@dataclass(frozen=True)
class PlatterPart:
    """One of several kinds of goods on the platter."""

    product: str
    probability: float
    box: tuple[float, float, float, float]  # left, top, right and bottom in the photo, from 0 to 1


@dataclass(frozen=True)
class RecognitionResult:
    """What the camera made of a load."""

    ranking: tuple[tuple[str, float], ...]  # product code and probability, best first
    unsure: bool
    bag: bool
    model: str
    photo: "Pixels | None" = field(default=None, compare=False, repr=False)
    visual_ranking: tuple[tuple[str, float], ...] = ()  # the ranking without regard to what sells
    known: Collection[str] = field(default=(), compare=False, repr=False)  # the products that it could have seen
    is_still: bool = False  # the picture is that of the look before
    parts: tuple[PlatterPart, ...] = ()  # none, unless there are two or more


@dataclass(frozen=True)
class Offer:
    """What a tile shows, frozen. A tap names this, and sells only if the catalog and the scale still agree with it."""

    load_seq: int
    sale_seq: int
    product: Product
    count: int | None
    quote: Quote | None  # None while there is no price to show
    is_answer: bool = False  # shown as an answer to the polite question


@dataclass(frozen=True)
class CheaperChoice:
    seen: Product
    probability: float
    at_stake: Decimal


@dataclass(frozen=True)
class SuspectTare:
    """The camera saw produce in what was tared as an empty container."""

    seen: str  # the product's code
    probability: float


@dataclass(frozen=True)
class Packing:
    """What staff are packing."""

    code: str
    tray_grams: Decimal
    relabelling: bool = False  # nothing is printed until the earlier label is named
    marked_down: bool = False  # packs outlast a markdown, so they get its price only if staff say so


@dataclass(frozen=True)
class Pack:
    replaces: str | None = None  # the sale of its earlier label
    packed: date | None = None  # if not today
    tray_grams: Decimal | None = None  # if not that of the present packing


@dataclass(frozen=True)
class Sale:
    sale_seq: int
    product: Product
    quote: Quote
    language: str  # empty for the store's
    offered: tuple[str, ...]
    recognition: RecognitionResult | None
    seconds: float | None  # since the goods were put down
    cheaper_choice: CheaperChoice | None = None
    pack: Pack | None = None
    mixed: tuple[PlatterPart, ...] = ()  # what the shopper was asked to weigh apart
    suspect_tare: SuspectTare | None = None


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
    kinds: Mapping[str, str] = field(default_factory=dict)  # by code; all apples have one


@dataclass(frozen=True)
class Recognised:
    load_seq: int
    settled: bool  # the frame was taken after the weight settled
    recognition: RecognitionResult | None  # None without a camera or a model


@dataclass(frozen=True)
class Tapped:
    offer: Offer
    language: str


@dataclass(frozen=True)
class BagToggled:
    pass


@dataclass(frozen=True)
class QuestionDismissed:
    pass


@dataclass(frozen=True)
class MixedAccepted:
    load: int


@dataclass(frozen=True)
class ContainerWeighed:
    weight: Decimal  # as the screen showed it
    sticker_language: str | None = None  # if a sticker is wanted


@dataclass(frozen=True)
class ContainerConfirmed:
    """The shopper says that it is an empty container, whatever the camera sees."""

    load: int


@dataclass(frozen=True)
class ZeroRequested:
    pass


@dataclass(frozen=True)
class ContainerKeyed:
    number: str | None  # from its sticker; None takes any container's tare away


@dataclass(frozen=True)
class StickerFinished:
    result: PrintResult


@dataclass(frozen=True)
class StaffCalled:
    calling: bool


@dataclass(frozen=True)
class CallChanged:
    calling: bool


@dataclass(frozen=True)
class PackingChanged:
    packing: Packing | None


@dataclass(frozen=True)
class RelabelRequested:
    load: int
    pack: Pack


@dataclass(frozen=True)
class VoidRequested:
    sale_id: str


@dataclass(frozen=True)
class SaleRefused:
    """Nothing was recorded or printed. If the printer was ready, the ledger was at fault."""

    printer: PrinterStatus


@dataclass(frozen=True)
class SaleOutdated:
    """Nothing was recorded or printed, as the store's catalog has changed since it was last read."""

    product: Product | None  # as it is now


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
    | QuestionDismissed
    | MixedAccepted
    | ContainerWeighed
    | ContainerConfirmed
    | ContainerKeyed
    | ZeroRequested
    | StickerFinished
    | StaffCalled
    | CallChanged
    | PackingChanged
    | RelabelRequested
    | VoidRequested
    | SaleRefused
    | SaleOutdated
    | SaleFinished
    | VoidFinished
)


# Effects


@dataclass(frozen=True)
class Recognise:
    """Answered by Recognised."""

    load_seq: int
    settled: bool
    after: float  # use no frame taken before this moment


@dataclass(frozen=True)
class Sell:
    """Answered by SaleRefused, SaleOutdated or SaleFinished."""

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


@dataclass(frozen=True)
class PrintSticker:
    """Answered by StickerFinished."""

    grams: Decimal
    language: str


@dataclass(frozen=True)
class SetStaffCall:
    calling: bool
    about: Notice | None


@dataclass(frozen=True)
class Chime:
    pass


Effect = Recognise | Sell | Void | ZeroScale | ClearTare | PrintSticker | SetStaffCall | Chime
