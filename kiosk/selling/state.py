"""All that the kiosk knows at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag, Reading
from kiosk.selling.events import Offer, Packing, RecognitionResult, Sale, SuspectTare, Tapped
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, Quote, Rules, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per, to_display_weight

EMPTY_GRAMS = Decimal(10)
MAX_TILES = 4
# A second finger-fall of a double tap must not land on "wrong item".
VOID_FROM, VOID_TIMEOUT = 1.0, 30.0

_PRINTER_NOTICES = {
    PrinterStatus.PAPER_OUT: Notice.PAPER_OUT,
    PrinterStatus.HEAD_OPEN: Notice.HEAD_OPEN,
    PrinterStatus.FAULT: Notice.PRINTER_UNAVAILABLE,
    PrinterStatus.OFFLINE: Notice.PRINTER_UNAVAILABLE,
}


class Platter(Enum):
    UNKNOWN = auto()  # not yet seen empty since the scale came on line, or lost its zero
    EMPTY = auto()
    LOADED = auto()
    SOLD = auto()


@dataclass(frozen=True)
class ChoiceQuestion:
    chosen: str  # a product's code
    count: int | None
    seen: str


@dataclass(frozen=True)
class Goods:
    """One shopper's load, from being put down until the platter is empty."""

    since: float
    settled_grams: Decimal | None = None
    max_rest_grams: Decimal = Decimal(0)  # the most that it has weighed at rest
    was_gross: bool = False  # it has come to rest with no tare on the scale
    looked: float | None = None  # when the camera was last asked
    looks: int = 0  # how often, before the weight first settled
    recognition: RecognitionResult | None = None
    recognised_at_rest: bool = False  # the camera has answered for the load at rest
    tiles: tuple[str, ...] = ()
    steady_since: float | None = None
    moved: float | None = None  # when it began to, if the camera has not been asked since
    question: ChoiceQuestion | None = None
    was_asked: bool = False
    mixed: RecognitionResult | None = (
        None  # it holds until the weight changes, so that covering the goods does not help
    )
    goes_on_mixed: bool = False
    in_bag: bool = False
    container_grams: Decimal | None = None
    container_keyed: bool = False
    suspect_tare: SuspectTare | None = None
    tare_confirmed: bool = False  # despite the doubt
    sticker_language: str | None = None  # of a sticker that waits for that
    stickered_grams: Decimal | None = None
    sold_in_turn: int | None = None
    lifted: bool = False  # since its sale; the platter has not been seen empty
    replaced: bool = False  # since its sale, another load has come to rest
    voided: bool = False

    @property
    def asks_about_container(self) -> bool:
        return bool(self.container_grams and self.suspect_tare and not self.tare_confirmed)


@dataclass(frozen=True)
class VoidedTare:
    """Of a label that was voided with its goods off the platter. They will be put back."""

    gross_grams: Decimal
    tare_grams: Decimal
    doubt: SuspectTare | None
    since: float


@dataclass(frozen=True)
class WaitingTap:
    tap: Tapped
    since: float
    grams: Decimal


@dataclass(frozen=True)
class Receipt:
    sale_id: str
    sale: Sale
    result: PrintResult
    since: float
    is_shown: bool = True  # it can be voided for longer than it fills the screen


@dataclass(frozen=True)
class State:
    rules: Rules
    can_zero: bool = False
    products: Mapping[str, Product] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    printer: PrinterStatus | None = None
    calling: bool = False
    packing: Packing | None = None

    reading: Reading | None = None
    read_at: float = 0
    platter: Platter = Platter.UNKNOWN
    platter_since: float = 0
    residue: Decimal = Decimal(0)  # what the scale showed when the platter last counted as empty
    residue_since: float | None = None  # since when the empty platter has been off zero
    zero_tried: bool = False
    tare_spent: bool = False  # the scale's own tare has had its sale, or was abandoned
    scale_tare_doubt: SuspectTare | None = None  # the scale's own tare key was pressed with produce in view
    doubted_stickers: Mapping[Decimal, SuspectTare] = field(default_factory=dict)  # by their grams

    load_seq: int = 0  # counts loads; whatever names an earlier one is stale
    sale_seq: int = 0  # counts sales begun; a second tap on one offer is stale
    shopper_seq: int = 0  # counts visits; the screen starts afresh for each
    goods: Goods | None = None
    waiting: WaitingTap | None = None
    selling: Sale | None = None
    voiding: Sale | None = None
    voided_tare: VoidedTare | None = None
    printing_sticker: bool = False
    receipt: Receipt | None = None
    has_next_load: bool = False  # other goods have been on the platter since the last sale began
    notice: Notice | None = None
    notice_since: float = 0

    @property
    def weight(self) -> Decimal | None:
        reading = self.reading
        if reading is None or reading.weight is None or reading.unit is None:
            return None
        return to_display_weight(reading.weight, reading.unit, self.rules.unit)

    @property
    def grams(self) -> Decimal | None:
        return None if (weight := self.weight) is None else self.rules.grams(weight)

    @property
    def residue_grams(self) -> Decimal:
        return self.rules.grams(self.residue)

    @property
    def steady(self) -> bool:
        return bool(self.reading and self.reading.stable)

    def flagged(self, flag: Flag) -> bool:
        return self.reading is not None and flag in self.reading.flags

    @property
    def overloaded(self) -> bool:
        return self.flagged(Flag.OVER_CAPACITY) or (self.grams or 0) > self.rules.capacity_grams

    @property
    def busy(self) -> bool:
        return bool(self.selling or self.voiding or self.printing_sticker)

    @property
    def shows_receipt(self) -> bool:
        return bool(self.receipt and self.receipt.is_shown)

    @property
    def tareable(self) -> Goods | None:
        """The goods, if the shopper may give them a tare now."""
        return self.goods if self.platter is Platter.LOADED and not (self.busy or self.flagged(Flag.NET)) else None

    @property
    def fault(self) -> Notice | None:
        """Why nothing at all can be sold."""
        if self.reading is None or self.flagged(Flag.FAULT):
            return Notice.SCALE_UNAVAILABLE
        if self.flagged(Flag.ZERO_RANGE_ERROR) and self.steady:
            return Notice.BELOW_ZERO
        if self.flagged(Flag.WRONG_FORMAT) or (self.reading.weight is not None and self.weight is None):
            return Notice.WRONG_UNIT
        return _PRINTER_NOTICES.get(self.printer) if self.printer else None

    @property
    def on_platter(self) -> Load | None:
        if (reading := self.reading) is None or reading.unit is None or self.weight is None:
            return None
        goods = self.goods
        grams = goods and (self.rules.bag_grams if goods.in_bag else goods.container_grams)
        scale_tare = to_display_weight(reading.tare, reading.unit, self.rules.unit) if reading.tare else None
        is_net = self.flagged(Flag.NET)
        residue = self.residue if goods and not is_net else Decimal(0)  # the scale's own tare includes it
        return Load(self.weight, is_net, grams or Decimal(0), scale_tare, residue)

    @property
    def may_zero(self) -> bool:
        """Whether a shopper may zero the scale: only a residue, never goods."""
        return self.can_zero and self.platter is Platter.EMPTY and self.steady and self.weight == self.residue > 0

    def quote(self, product: Product, count: int | None) -> Quote | Notice:
        """What a tap would be charged now, or why it would get no label."""
        refusal = self.fault or (None if product.per is Per.EACH else self._weighing_refusal())
        return refusal or price(self.rules, product, self.on_platter, count)

    def offer(self, code: str, count: int | None = None) -> Offer:
        product = self.products[code]
        if product.per is Per.EACH and not self.rules.barcodes.can_count(product):
            count = 1
        quote, is_answer = self.quote(product, count), bool(self.goods and self.goods.question)
        return Offer(
            self.load_seq, self.sale_seq, product, count, quote if isinstance(quote, Quote) else None, is_answer
        )

    def can_void(self, now: float) -> bool:
        if self.receipt is None or self.busy:
            return False
        if self.goods and (self.goods.voided or self.goods.lifted):
            return False
        return VOID_FROM <= now - self.receipt.since <= VOID_TIMEOUT

    def _weighing_refusal(self) -> Notice | None:
        if self.platter is not Platter.LOADED:
            return {
                Platter.UNKNOWN: Notice.CLEAR_PLATTER,
                Platter.EMPTY: Notice.NO_GOODS,
                Platter.SOLD: Notice.ALREADY_LABELLED,
            }[self.platter]
        if self.overloaded:
            return Notice.TOO_HEAVY
        return None if self.steady and self.weight is not None else Notice.NOT_SETTLED
