"""The state machine's inputs (events), its outputs (effects), and the values that they carry."""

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

Ranking = tuple[tuple[str, float], ...]  # product codes with their probabilities, best first
Tiles = tuple[tuple[str, ...], ...]  # for each tile, the codes of its products, the likeliest first


# --- Values ---


@dataclass(frozen=True)
class PlatterPart:
    """One of several kinds of goods that the camera sees on the platter."""

    product: str
    probability: float
    box: tuple[float, float, float, float]  # left, top, right and bottom in the photo, from 0 to 1


@dataclass(frozen=True)
class RecognitionResult:
    """What the recogniser made of one camera frame."""

    ranking: Ranking
    unsure: bool = False
    bag: bool = False  # the goods seem to be in a bag
    model: str = ""
    tiles: Tiles = ()  # each holds one product that is clear, or all the others of one kind
    photo: "Pixels | None" = field(default=None, compare=False, repr=False)
    visual_ranking: Ranking = ()  # without regard to how often each product sells
    known: Collection[str] = field(default=(), compare=False, repr=False)  # the products that it can recognise
    is_still: bool = False  # the frame looks like the one before
    parts: tuple[PlatterPart, ...] = ()  # empty unless there are two or more


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What a tile shows. A tap on it sells only if the catalog and the scale still agree with it."""

    load_seq: int
    sale_seq: int
    product: Product
    count: int | None = None
    quote: Quote | None = None  # None while there is no price to show
    is_answer: bool = False  # shown as an answer to a `ChoiceQuestion`


@dataclass(frozen=True)
class CheaperChoice:
    """The shopper chose something much cheaper than what the camera is sure that it sees."""

    seen: Product
    probability: float
    at_stake: Decimal  # how much more the goods would cost as what the camera sees


@dataclass(frozen=True)
class SuspectTare:
    """The camera saw produce in what was tared as an empty container."""

    seen: str  # the product's code
    probability: float


@dataclass(frozen=True)
class Packing:
    """What staff are pre-packing."""

    code: str
    tray_grams: Decimal
    relabelling: bool = False  # nothing is printed until the earlier label is named
    marked_down: bool = False  # packs outlast a markdown, so they get its price only if staff say so


@dataclass(frozen=True)
class Pack:
    """The details of one pre-packed tray. They differ from the defaults only when it is relabelled."""

    replaces: str | None = None  # the id of the sale that its earlier label was
    packed: date | None = None  # if not today
    tray_grams: Decimal | None = None  # if not that of the present `Packing`


@dataclass(frozen=True, kw_only=True)
class Sale:
    """One label to record and print."""

    sale_seq: int
    product: Product
    quote: Quote
    language: str = ""  # empty for the store's
    tiles: Tiles = ()  # those that were suggested
    recognition: RecognitionResult | None = None
    seconds: float | None = None  # since the goods were put down
    cheaper_choice: CheaperChoice | None = None
    pack: Pack | None = None  # None for a shopper's sale
    mixed: tuple[PlatterPart, ...] = ()  # what the shopper was asked to weigh apart
    suspect_tare: SuspectTare | None = None

    @property
    def offered(self) -> tuple[str, ...]:
        """The code of each tile's first product. The chosen one follows that of its tile, if it stood further down."""
        codes = []
        for first, *others in self.tiles:
            codes.append(first)
            if self.product.code in others:
                codes.append(self.product.code)
        return tuple(codes)


# --- Events from the devices and the background jobs ---


@dataclass(frozen=True)
class Tick:
    """Nothing has happened but that time has passed."""


@dataclass(frozen=True)
class Weighed:
    """The scale has sent a reading."""

    reading: Reading


@dataclass(frozen=True)
class ScaleLost:
    """The connection to the scale has failed."""


@dataclass(frozen=True)
class PrinterReported:
    """The printer has answered a status query."""

    status: PrinterStatus


@dataclass(frozen=True)
class CatalogChanged:
    """These are all the products now, at the prices of this moment."""

    products: tuple[Product, ...]
    families: Mapping[str, str] = field(default_factory=dict)  # by code; all varieties of apple are one family


@dataclass(frozen=True)
class CallChanged:
    """A call for staff has been opened or closed in the database."""

    calling: bool


# --- Events from the screens ---


@dataclass(frozen=True)
class Tapped:
    """The shopper has chosen a product."""

    offer: Offer
    language: str


@dataclass(frozen=True)
class QuestionDismissed:
    """The shopper has gone back without answering the `ChoiceQuestion`."""


@dataclass(frozen=True)
class MixedAccepted:
    """The shopper goes on, although the camera sees several kinds of goods."""

    load_seq: int


@dataclass(frozen=True)
class BagToggled:
    """The shopper has switched the tare of the shop's bag on or off."""


@dataclass(frozen=True)
class ContainerWeighed:
    """The shopper says that the platter holds their empty container."""

    weight: Decimal  # as the screen showed it
    sticker_language: str | None = None  # if a tare sticker is wanted


@dataclass(frozen=True)
class ContainerConfirmed:
    """The shopper says that the container is empty, although the camera sees produce."""

    load_seq: int


@dataclass(frozen=True)
class ContainerKeyed:
    """The shopper has keyed in the number on a tare sticker, or removed the container's tare."""

    number: str | None  # None removes the tare


@dataclass(frozen=True)
class ZeroRequested:
    """The shopper has tapped *Zero*."""


@dataclass(frozen=True)
class VoidRequested:
    """The shopper has tapped *Wrong item*."""

    sale_id: str


@dataclass(frozen=True)
class StaffCalled:
    """The shopper has called staff, or cancelled the call."""

    calling: bool


@dataclass(frozen=True)
class PackingChanged:
    """Staff have begun, changed or ended pre-packing."""

    packing: Packing | None


@dataclass(frozen=True)
class RelabelRequested:
    """Staff have named the earlier label of the pack on the platter."""

    load_seq: int
    pack: Pack


# --- Events that answer an effect ---


@dataclass(frozen=True)
class Recognised:
    """The recogniser has answered a `Recognise`."""

    load_seq: int
    settled: bool  # the frame was taken after the weight settled
    recognition: RecognitionResult | None  # None without a camera or a model


@dataclass(frozen=True)
class SaleRefused:
    """Nothing was recorded or printed, as the printer was not ready."""

    printer: PrinterStatus


@dataclass(frozen=True)
class SaleNotRecorded:
    """Nothing was recorded or printed, as checking or recording the sale failed. The printer was ready."""


@dataclass(frozen=True)
class SaleOutdated:
    """Nothing was recorded or printed, as the store's catalog has changed since it was last read."""

    product: Product | None  # as it is now


@dataclass(frozen=True)
class SaleFinished:
    """The sale is in the ledger, and its label has been sent to the printer."""

    sale_id: str
    result: PrintResult


@dataclass(frozen=True)
class VoidFinished:
    """The checkout has recorded a void, or failed to."""

    recorded: bool


@dataclass(frozen=True)
class StickerFinished:
    """The checkout has printed a tare sticker, or failed to."""

    result: PrintResult


Event = (
    Tick
    | Weighed
    | ScaleLost
    | PrinterReported
    | CatalogChanged
    | CallChanged
    | Tapped
    | QuestionDismissed
    | MixedAccepted
    | BagToggled
    | ContainerWeighed
    | ContainerConfirmed
    | ContainerKeyed
    | ZeroRequested
    | VoidRequested
    | StaffCalled
    | PackingChanged
    | RelabelRequested
    | Recognised
    | SaleRefused
    | SaleNotRecorded
    | SaleOutdated
    | SaleFinished
    | VoidFinished
    | StickerFinished
)


# --- Effects ---


@dataclass(frozen=True)
class Recognise:
    """Run the recogniser on a camera frame. `Recognised` answers, unless a newer request overtakes this one."""

    load_seq: int
    settled: bool
    after: float  # use no frame taken before this moment


@dataclass(frozen=True)
class Sell:
    """Record a sale and print its label. `SaleRefused`, `SaleNotRecorded`, `SaleOutdated` or `SaleFinished` answers."""

    sale: Sale


@dataclass(frozen=True)
class Void:
    """Record that a sale does not count. `VoidFinished` answers."""

    sale_id: str


@dataclass(frozen=True)
class PrintSticker:
    """Print a tare sticker. `StickerFinished` answers."""

    grams: Decimal
    language: str


@dataclass(frozen=True)
class ZeroScale:
    """Send the scale its zero command."""


@dataclass(frozen=True)
class ClearTare:
    """Tell the scale to clear its own tare, if its protocol allows."""


@dataclass(frozen=True)
class SetStaffCall:
    """Open or close the alert that calls staff."""

    calling: bool
    about: Notice | None  # what the screen was showing


@dataclass(frozen=True)
class Chime:
    """Play the sound that says that a label has come out."""


Effect = Recognise | Sell | Void | PrintSticker | ZeroScale | ClearTare | SetStaffCall | Chime
