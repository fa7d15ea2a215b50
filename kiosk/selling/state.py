"""The state machine's state, and the questions that can be asked of it.

Nothing here changes the state: `machine` has every transition, and explains how the parts fit together.
Times are seconds on a monotonic clock.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag, Reading
from kiosk.selling.events import Offer, Packing, RecognitionResult, Sale, SuspectTare, Tapped, Tiles
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, Quote, Rules, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per, to_display_weight

EMPTY_GRAMS = Decimal(10)  # up to this, the platter is empty; and a change of up to this is the same load
MAX_TILES = 4  # suggestions on the screen
VOID_DELAY = 1.0  # after a label, so that the second half of a double tap does not land on "Wrong item"
VOID_TIMEOUT = 30.0
ZERO_DELAY = 5.0  # before a scale that rests below zero is zeroed

_PRINTER_NOTICES = {
    PrinterStatus.PAPER_OUT: Notice.PAPER_OUT,
    PrinterStatus.HEAD_OPEN: Notice.HEAD_OPEN,
    PrinterStatus.FAULT: Notice.PRINTER_UNAVAILABLE,
    PrinterStatus.OFFLINE: Notice.PRINTER_UNAVAILABLE,
}


class Platter(Enum):
    """What the kiosk believes to be on the platter."""

    UNKNOWN = auto()  # it must be seen empty before anything is sold by weight
    EMPTY = auto()  # nothing, or only residue
    LOADED = auto()  # goods that can be sold
    SOLD = auto()  # goods that have been sold, and must be lifted first


@dataclass(frozen=True)
class ChoiceQuestion:
    """Asks the shopper which it is: the product that they chose, or the dearer one that the camera sees."""

    chosen: str  # a product's code
    count: int | None
    seen: str  # a product's code


@dataclass(frozen=True)
class Goods:
    """One shopper's goods, from being put down until the platter is empty."""

    placed_at: float

    # The weight
    settled_grams: Decimal | None = None  # where it last came to rest, ignoring changes of up to EMPTY_GRAMS
    settled_at: float = 0  # when it came to rest there
    may_be_abandoned: bool = False  # it has lain for a while with too little weight to be sold
    max_rest_grams: Decimal = Decimal(0)  # the most that it has weighed at rest
    was_gross: bool = False  # it came to rest with no tare on the scale
    steady_since: float | None = None
    moved_at: float | None = None  # when it began to move; None once a frame at rest has been requested

    # The camera
    requested_at: float | None = None  # when a frame was last requested, early or for a new weight
    early_requests: int = 0  # how many were, before the weight first settled
    recognition: RecognitionResult | None = None
    recognised_at_rest: bool = False
    tiles: Tiles = ()  # those that are suggested
    question: ChoiceQuestion | None = None
    was_asked: bool = False  # the question is put only once
    mixed: RecognitionResult | None = None  # kept until the weight changes, so that covering the goods does not help
    is_mixed_accepted: bool = False

    # The packaging
    in_bag: bool = False
    container_grams: Decimal | None = None
    is_container_keyed: bool = False  # its tare is from a sticker, and was not weighed under these goods
    suspect_tare: SuspectTare | None = None
    is_tare_confirmed: bool = False  # by the shopper, although it is suspect
    sticker_language: str | None = None  # of a sticker that waits for that confirmation
    stickered_grams: Decimal | None = None  # the tare on the last sticker that was printed

    # The sale
    sold_in_seq: int | None = None  # the `sale_seq` of its last label, even if that failed or was voided
    was_lifted: bool = False  # since its sale; the platter has not been seen empty
    was_replaced: bool = False  # since its sale, another load has come to rest
    was_voided: bool = False

    @property
    def needs_tare_confirmation(self) -> bool:
        """Whether the shopper must first say that the container is empty."""
        return bool(self.container_grams and self.suspect_tare and not self.is_tare_confirmed)


@dataclass(frozen=True, kw_only=True)
class VoidedTare:
    """The tare of a label that was voided with its goods off the platter. It applies again if they are put back."""

    gross_grams: Decimal
    tare_grams: Decimal
    suspect_tare: SuspectTare | None
    since: float


@dataclass(frozen=True)
class PendingTap:
    """A tap that waits for the weight to settle."""

    tap: Tapped
    since: float
    grams: Decimal  # the moving weight at the tap


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """The last finished sale, for as long as it is shown or can be voided."""

    sale_id: str
    sale: Sale
    result: PrintResult
    since: float
    is_shown: bool = True  # it can be voided for longer than it fills the screen


@dataclass(frozen=True)
class State:
    """Everything that the selling loop knows at one moment."""

    # The shop
    rules: Rules
    can_zero: bool = False  # the scale's protocol has a zero command
    products: Mapping[str, Product] = field(default_factory=dict)  # those on offer, by code
    families: Mapping[str, str] = field(default_factory=dict)  # by code; all varieties of apple are one family
    printer: PrinterStatus | None = None  # None until it has been asked
    calling: bool = False  # staff have been called
    packing: Packing | None = None

    # The scale
    reading: Reading | None = None  # None while the scale is lost
    read_at: float = 0
    residue: Decimal = Decimal(0)  # what the scale showed when the platter last counted as empty
    off_zero_since: float | None = None  # since when the empty platter has shown something other than zero
    has_tried_zero: bool = False
    is_scale_tare_spent: bool = False  # a sale has used the scale's own tare, or its owner never came back
    suspect_scale_tare: SuspectTare | None = None  # the scale's own tare key was pressed with produce in view

    # The platter
    platter: Platter = Platter.UNKNOWN
    platter_since: float = 0
    goods: Goods | None = None
    pending_tap: PendingTap | None = None

    # The checkout
    sale_in_progress: Sale | None = None
    void_in_progress: Sale | None = None
    is_printing_sticker: bool = False
    receipt: Receipt | None = None
    has_next_load: bool = False  # other goods have been on the platter since the last sale began

    # Tares that outlast their goods
    voided_tare: VoidedTare | None = None
    suspect_stickers: Mapping[Decimal, SuspectTare] = field(default_factory=dict)  # by their grams

    # Sequence numbers
    load_seq: int = 0
    sale_seq: int = 0
    shopper_seq: int = 0

    # The screen
    notice: Notice | None = None
    notice_since: float = 0

    @property
    def weight(self) -> Decimal | None:
        """The weight in the store's unit, or None if the scale gives none or weighs in another."""
        reading = self.reading
        if reading is None or reading.weight is None or reading.unit is None:
            return None
        return to_display_weight(reading.weight, reading.unit, self.rules.unit)

    @property
    def grams(self) -> Decimal | None:
        weight = self.weight
        return None if weight is None else self.rules.grams(weight)

    @property
    def residue_grams(self) -> Decimal:
        return self.rules.grams(self.residue)

    @property
    def steady(self) -> bool:
        return bool(self.reading and self.reading.stable)

    def has_flag(self, flag: Flag) -> bool:
        """Return whether the scale's last reading has this flag."""
        return self.reading is not None and flag in self.reading.flags

    @property
    def is_net(self) -> bool:
        """Whether the scale is taking off a tare of its own."""
        return self.has_flag(Flag.NET)

    @property
    def is_overloaded(self) -> bool:
        return self.has_flag(Flag.OVER_CAPACITY) or (self.grams or 0) > self.rules.capacity_grams

    @property
    def is_busy(self) -> bool:
        """Whether the checkout is at work on a sale, a void or a sticker."""
        return bool(self.sale_in_progress or self.void_in_progress or self.is_printing_sticker)

    @property
    def shows_receipt(self) -> bool:
        return bool(self.receipt and self.receipt.is_shown)

    @property
    def tareable_goods(self) -> Goods | None:
        """The goods, if the shopper may give them a tare now."""
        if self.platter is not Platter.LOADED or self.is_busy or self.is_net:
            return None
        return self.goods

    @property
    def is_container_empty(self) -> bool:
        """Whether the platter holds a container that was weighed here, and nothing has been put into it yet."""
        goods = self.goods
        if goods is None or not goods.container_grams or goods.is_container_keyed:
            return False
        return (goods.settled_grams or 0) - self.residue_grams <= goods.container_grams + EMPTY_GRAMS

    @property
    def fault(self) -> Notice | None:
        """Why nothing at all can be sold, or None if the scale and the printer work."""
        if self.reading is None or self.has_flag(Flag.FAULT):
            return Notice.SCALE_UNAVAILABLE
        if self.has_flag(Flag.ZERO_RANGE_ERROR) and self.steady:
            return Notice.BELOW_ZERO
        if self.has_flag(Flag.WRONG_FORMAT) or (self.reading.weight is not None and self.weight is None):
            return Notice.WRONG_UNIT
        return _PRINTER_NOTICES.get(self.printer) if self.printer else None

    @property
    def load(self) -> Load | None:
        """The weight and its tares as `price` takes them, or None if there is no weight."""
        reading = self.reading
        weight = self.weight
        if reading is None or reading.unit is None or weight is None:
            return None
        shopper_tare_grams = residue = Decimal(0)
        if goods := self.goods:
            shopper_tare_grams = self.rules.bag_grams if goods.in_bag else goods.container_grams or Decimal(0)
            if not self.is_net:  # the scale's own tare includes the residue
                residue = self.residue
        return Load(
            weight,
            is_net=self.is_net,
            shopper_tare_grams=shopper_tare_grams,
            scale_tare=to_display_weight(reading.tare, reading.unit, self.rules.unit) if reading.tare else None,
            residue=residue,
        )

    @property
    def may_zero(self) -> bool:
        """Whether a shopper may zero the scale: only with residue on it, never with goods."""
        return self.can_zero and self.platter is Platter.EMPTY and self.steady and self.weight == self.residue > 0

    def family_of(self, code: str) -> str:
        """Return a product's family. One of no known kind is a family of its own."""
        return self.families.get(code, code)

    def keep_offered(self, tiles: Tiles) -> Tiles:
        """Return the tiles without the products that are sold out or off sale, and without any tile left empty."""
        remaining = (tuple(code for code in tile if code in self.products) for tile in tiles)
        return tuple(tile for tile in remaining if tile)

    def quote(self, product: Product, count: int | None) -> Quote | Notice:
        """Return what a tap would be charged now, or why it would get no label."""
        refusal = self.fault
        if refusal is None and product.per is not Per.EACH:
            refusal = self._weighing_refusal()
        return refusal or price(self.rules, product, self.load, count)

    def offer(self, code: str, count: int | None = None) -> Offer:
        """Return what this product's tile shows now."""
        product = self.products[code]
        if product.per is Per.EACH and not self.rules.barcodes.can_count(product):
            count = 1
        quote = self.quote(product, count)
        return Offer(
            load_seq=self.load_seq,
            sale_seq=self.sale_seq,
            product=product,
            count=count,
            quote=quote if isinstance(quote, Quote) else None,
            is_answer=bool(self.goods and self.goods.question),
        )

    def can_void(self, now: float) -> bool:
        """Return whether *Wrong item* would void the last label."""
        if self.receipt is None or self.is_busy:
            return False
        if self.goods and (self.goods.was_voided or self.goods.was_lifted):
            return False
        return VOID_DELAY <= now - self.receipt.since <= VOID_TIMEOUT

    def _weighing_refusal(self) -> Notice | None:
        match self.platter:
            case Platter.UNKNOWN:
                return Notice.CLEAR_PLATTER
            case Platter.EMPTY:
                return Notice.NO_GOODS
            case Platter.SOLD:
                return Notice.ALREADY_LABELLED
        if self.is_overloaded:
            return Notice.TOO_HEAVY
        if not self.steady or self.weight is None:
            return Notice.NOT_SETTLED
        return None
