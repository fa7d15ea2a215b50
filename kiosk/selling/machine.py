"""The platter's transitions, in one table."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from enum import Enum, auto
from typing import assert_never

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.events import CheaperChoice, Effect, Sale, Sell
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import STICKER_DIGITS as STICKER_DIGITS
from kiosk.selling.pricing import Quote, TareSource
from kiosk.selling.pricing import sticker_number as sticker_number
from kiosk.selling.pricing import sticker_weight as sticker_weight
from kiosk.selling.product import Product
from kiosk.selling.product import as_packed as as_packed
from kiosk.selling.state import (
    EMPTY_GRAMS,
    VOID_TIMEOUT,
    ChoiceQuestion,
    Goods,
    Platter,
    Receipt,
    State,
    VoidedTare,
    WaitingTap,
)

Step = tuple[State, list[Effect]]


class Change(Enum):
    EMPTIED = auto()
    LOADED = auto()
    SOLD = auto()
    FREED = auto()  # by a void or a failed print
    LOST = auto()


# Any other pair leaves the platter as it is.
TRANSITIONS = {
    (Platter.UNKNOWN, Change.EMPTIED): Platter.EMPTY,
    (Platter.EMPTY, Change.LOADED): Platter.LOADED,
    (Platter.EMPTY, Change.LOST): Platter.UNKNOWN,
    (Platter.LOADED, Change.EMPTIED): Platter.EMPTY,
    (Platter.LOADED, Change.SOLD): Platter.SOLD,
    (Platter.LOADED, Change.LOST): Platter.UNKNOWN,
    (Platter.SOLD, Change.EMPTIED): Platter.EMPTY,
    (Platter.SOLD, Change.FREED): Platter.LOADED,
    (Platter.SOLD, Change.LOST): Platter.UNKNOWN,
}


def moved(state: State, change: Change, now: float) -> State:
    platter = TRANSITIONS.get((state.platter, change))
    if platter is None:
        return state
    state = replace(state, platter=platter, platter_since=now)
    if change is Change.LOADED:
        notice = state.notice if state.notice is Notice.TARE_REMOVED else None  # it may be back, filled
        return replace(next_load_seen(state), load_seq=state.load_seq + 1, goods=Goods(now, moved=now), notice=notice)
    if change in (Change.EMPTIED, Change.LOST):
        # A nudge of the platter that never settled is no visit.
        visited = state.goods is not None and state.goods.settled_grams is not None
        state = replace(tare_dropped(state, now), load_seq=state.load_seq + 1, goods=None, waiting=None)
        return replace(state, shopper_seq=state.shopper_seq + 1) if visited and not state.shows_receipt else state
    return state


def next_load_seen(state: State) -> State:
    """End the last sale's receipt, so that the next shopper cannot void its label."""
    shopper = state.shopper_seq + 1 if state.shows_receipt else state.shopper_seq
    return replace(state, receipt=None, shopper_seq=shopper, has_next_load=True)


def told(state: State, notice: Notice, now: float) -> State:
    return replace(state, notice=notice, notice_since=now)


def tare_dropped(state: State, now: float) -> State:
    """The shopper is told, unless it has had its label or its sticker."""
    if not ((goods := state.goods) and goods.container_grams):
        return state
    state = replace(state, goods=replace(goods, container_grams=None, suspect_tare=None))
    return state if goods.sold_in_turn is not None or goods.stickered_grams else told(state, Notice.TARE_REMOVED, now)


def begin_sale(state: State, sale: Sale, now: float) -> Step:
    """Whatever lies on the platter has its label with this."""
    if state.goods and state.platter is Platter.LOADED:
        goods = replace(state.goods, sold_in_turn=sale.sale_seq, question=None, lifted=False)
        state = moved(replace(state, goods=goods, tare_spent=state.flagged(Flag.NET)), Change.SOLD, now)
    return replace(state, sale_seq=state.sale_seq + 1, selling=sale, receipt=None, has_next_load=False, notice=None), [
        Sell(sale)
    ]


# JOINED from kiosk/selling/containers.py:
# A shopper's bag or own container. Its tare belongs to the load, so it cannot reach the next shopper.


SAME_GRAMS, RETURN_PATIENCE = 5, 60.0  # for goods that are put back after a void
LIKELY_PRODUCE = 0.5
MAX_DOUBTED_STICKERS = 20


def bag_toggled(state: State) -> State:
    if not (goods := state.tareable) or goods.container_grams:  # a filled container cannot be weighed again
        return state
    return replace(state, goods=replace(goods, in_bag=not goods.in_bag))


def container_weighed(state: State, event: ev.ContainerWeighed, now: float) -> Step:
    if not (goods := state.tareable):
        return state, []
    if event.weight != state.weight or not state.steady:
        return told(state, Notice.LOAD_CHANGED, now), []
    grams = state.rules.grams(event.weight) - state.residue_grams
    if grams > state.rules.heaviest_container_grams:
        return told(state, Notice.CONTAINER_TOO_HEAVY, now), []
    is_same = grams == goods.container_grams
    goods = replace(
        goods,
        container_grams=grams,
        container_keyed=False,
        in_bag=False,
        question=None,
        suspect_tare=_produce_in(goods.recognition) or goods.suspect_tare,
        tare_confirmed=goods.tare_confirmed and is_same,
        sticker_language=event.sticker_language,
    )
    return _start_filling(replace(state, notice=None), goods)


def container_confirmed(state: State, load: int) -> Step:
    goods = state.tareable
    if not (goods and goods.asks_about_container and load == state.load_seq):
        return state, []
    return _start_filling(state, replace(goods, tare_confirmed=True))


def _start_filling(state: State, goods: Goods) -> Step:
    """Go on with a weighed container and print any sticker, unless the shopper must answer first."""
    if goods.asks_about_container:
        return replace(state, goods=goods), []
    grams, language = goods.container_grams, goods.sticker_language
    if is_filling(state, goods):
        goods = replace(goods, tiles=())
    state = replace(state, goods=replace(goods, sticker_language=None))
    if grams is None or language is None or goods.stickered_grams == grams:
        return state, []
    return _note_sticker(replace(state, printing_sticker=True)), [ev.PrintSticker(grams, language)]


def is_filling(state: State, goods: Goods) -> bool:
    """Whether the platter holds a container that was weighed here, and nothing has been put into it yet."""
    if not goods.container_grams or goods.container_keyed:
        return False
    return (goods.settled_grams or 0) - state.residue_grams <= goods.container_grams + EMPTY_GRAMS


def container_seen(state: State, goods: Goods) -> State:
    """Doubt a container that was weighed before the camera had answered."""
    if goods.suspect_tare or not is_filling(state, goods) or not (doubt := _produce_in(goods.recognition)):
        return replace(state, goods=goods)
    state = replace(state, goods=replace(goods, suspect_tare=doubt, tare_confirmed=False))
    return _note_sticker(state) if goods.stickered_grams or state.printing_sticker else state


def doubt_about_scale_tare(state: State) -> ev.SuspectTare | None:
    """Return the doubt about the scale's own tare, given a steady reading of an empty or tared platter."""
    if not state.flagged(Flag.NET):
        return None
    goods = state.goods
    if goods and goods.was_gross and state.platter is Platter.LOADED:  # the tare key was pressed under this load
        return _produce_in(goods.recognition)
    return state.scale_tare_doubt


def _produce_in(recognition: ev.RecognitionResult | None) -> ev.SuspectTare | None:
    if not (recognition and recognition.ranking):
        return None
    # Among many varieties the camera may be unsure which it is, and still sure that it is one of them.
    probability = sum(probability for _, probability in recognition.ranking)
    if recognition.unsure and not probability >= LIKELY_PRODUCE:
        return None
    return ev.SuspectTare(recognition.ranking[0][0], probability)


def container_keyed(state: State, number: str | None) -> State:
    if not (goods := state.tareable):
        return state
    weight = sticker_weight(state.rules, number or "")
    grams = weight and state.rules.grams(weight)
    doubt = state.doubted_stickers.get(grams) if grams else None
    goods = replace(goods, container_grams=grams, container_keyed=True, in_bag=False, sticker_language=None)
    return replace(state, goods=replace(goods, suspect_tare=doubt, tare_confirmed=True))


def container_if_lifted(state: State, now: float) -> State:
    """While the weight moves. Other goods may take the container's place in one movement."""
    tare = state.goods and state.goods.container_grams
    if tare and state.grams is not None and state.grams - state.residue_grams < tare / 2:
        return tare_dropped(state, now)
    return state


def container_if_settled(state: State, goods: Goods, grams: Decimal, now: float) -> State:
    voided = state.voided_tare
    grams -= state.residue_grams
    if voided and abs(grams - voided.gross_grams) <= SAME_GRAMS and now - voided.since < RETURN_PATIENCE:
        goods = replace(goods, container_grams=voided.tare_grams, container_keyed=True)
        goods = replace(goods, suspect_tare=voided.doubt, tare_confirmed=True)
    state = replace(state, goods=goods, voided_tare=None)
    is_another = not goods.container_keyed and grams < (goods.container_grams or 0) - EMPTY_GRAMS
    return tare_dropped(state, now) if is_another else state


def sticker_finished(state: State, result: PrintResult, now: float) -> Step:
    state = replace(state, printing_sticker=False)
    if result in (PrintResult.FAILED, PrintResult.UNKNOWN):
        return told(state, Notice.PRINT_FAILED, now), []
    if goods := state.goods:
        state = replace(state, goods=replace(goods, stickered_grams=goods.container_grams))
    return state, [ev.Chime()]


def _note_sticker(state: State) -> State:
    """Remember the tare of a doubted container, so that a sale with its sticker's number is flagged too."""
    goods = state.goods
    if not (goods and goods.suspect_tare and goods.container_grams):
        return state
    earlier = list(state.doubted_stickers.items())[-MAX_DOUBTED_STICKERS:]
    return replace(state, doubted_stickers=dict(earlier) | {goods.container_grams: goods.suspect_tare})


# JOINED from kiosk/selling/doubt.py:
# Whether a shopper's choice is much cheaper than what the camera is sure that it sees.


CONFIDENT = 0.9  # that the goods are of one kind, whichever variety
PLAUSIBLE = 0.05
MIN_PRICE_RATIO = Decimal("1.5")


def detect_cheaper_choice(state: State, chosen: Product, quote: Quote) -> CheaperChoice | None:
    recognition = state.goods and state.goods.recognition
    if not recognition or recognition.unsure or chosen.code not in recognition.known:
        return None
    by_kind: dict[str, dict[str, float]] = defaultdict(dict)
    for code, probability in recognition.visual_ranking:
        by_kind[state.kinds.get(code, code)][code] = probability
    by_kind.pop(state.kinds.get(chosen.code, chosen.code), None)
    seen = next((codes for codes in by_kind.values() if sum(codes.values()) >= CONFIDENT), {})
    likely = [state.products[code] for code in seen if seen[code] >= PLAUSIBLE and code in state.products]
    totals = [each.total for each in (state.quote(product, 1) for product in likely) if isinstance(each, Quote)]
    if totals and min(totals) >= quote.total * MIN_PRICE_RATIO:
        return CheaperChoice(likely[0], sum(seen.values()), min(totals) - quote.total)
    return None


# JOINED from kiosk/selling/choosing.py:
# From the camera's answer to tiles, and from a tap to a sale.


MAX_TILES = 4


def recognised(state: State, event: ev.Recognised) -> State:
    goods, recognition = state.goods, event.recognition
    if goods is None or event.load_seq != state.load_seq:
        return state
    if (
        event.settled
        and state.platter is Platter.LOADED
        and not goods.mixed
        and (mixed := _if_mixed(state, recognition))
    ):
        state = replace(state, goods=(goods := replace(goods, mixed=mixed)))
    sure = recognition is not None and not recognition.unsure
    # An early frame may show a hand. It counts if the camera is sure, or nothing has moved since the one before.
    if not event.settled and (goods.tiles or not (sure or (recognition and recognition.is_still and goods.looks > 1))):
        return state
    if goods.recognised_at_rest and not sure:  # so may a second look at goods that have been touched
        return state
    tiles = tuple(code for code, _ in recognition.ranking if code in state.products)[:MAX_TILES] if recognition else ()
    # A finger may be on its way, so tiles stay while they are of any use.
    if tiles and tiles[0] in goods.tiles[: MAX_TILES if goods.recognition else 1]:
        tiles = goods.tiles
    recognised_at_rest = event.settled or goods.recognised_at_rest
    goods = replace(goods, recognition=recognition, tiles=tiles, recognised_at_rest=recognised_at_rest)
    if event.settled and state.platter is Platter.LOADED:
        return container_seen(state, goods)
    return replace(state, goods=goods)


def catalog_changed(state: State, products: Mapping[str, Product]) -> State:
    """Take new products, and withdraw a question about one that is no longer offered."""
    goods = state.goods
    if goods and goods.question and not {goods.question.chosen, goods.question.seen} <= products.keys():
        goods = replace(goods, question=None)
    return replace(state, products=products, goods=goods)


def _if_mixed(state: State, recognition: ev.RecognitionResult | None) -> ev.RecognitionResult | None:
    on_sale = sum(each.product in state.products for each in recognition.parts) if recognition else 0
    return recognition if on_sale > 1 and not state.packing else None


def tapped(state: State, tap: ev.Tapped, now: float) -> Step:
    offer, goods = tap.offer, state.goods
    if state.busy or offer.sale_seq != state.sale_seq:
        return state, []
    state = replace(state, waiting=None)
    if offer.load_seq != state.load_seq:
        return told(state, Notice.LOAD_CHANGED, now), []
    if (product := state.products.get(offer.product.code)) is None:
        return told(state, Notice.OFF_SALE, now), []
    if not product.has_same_terms(offer.product):
        return told(state, Notice.PRICE_CHANGED, now), []
    if goods and goods.asks_about_container:
        return state, []

    quote = state.quote(product, offer.count)
    if quote is Notice.NOT_SETTLED and goods:
        # Without a weight to compare, a swap of the goods would go unseen.
        grams = goods.settled_grams if state.grams is None else state.grams
        if grams is not None:
            return replace(state, waiting=WaitingTap(tap, now, grams), notice=None), []
    if isinstance(quote, Notice):
        return told(state, quote, now), []
    if offer.quote not in (None, quote):
        return told(state, Notice.LOAD_CHANGED, now), []

    sale = ev.Sale(state.sale_seq, product, quote, tap.language, (), None, None)
    if goods and state.platter is Platter.LOADED:
        if goods.question and not offer.is_answer:
            return state, []  # the second half of a double tap
        # A tap may come before the settled look. A product with a recipe is a mixture by nature.
        mixed = None if product.ingredients[1:] else goods.mixed or _if_mixed(state, goods.recognition)
        if mixed and not goods.goes_on_mixed:
            return replace(state, goods=replace(goods, mixed=mixed), notice=None), []
        doubt = detect_cheaper_choice(state, product, quote)
        if doubt and not goods.was_asked:
            question = ChoiceQuestion(product.code, offer.count, doubt.seen.code)
            return replace(state, goods=replace(goods, question=question, was_asked=True), notice=None), []
        recognition = goods.recognition
        if recognition and not goods.recognised_at_rest:
            recognition = replace(recognition, photo=None)  # it may show other goods, or a hand
        sale = replace(
            sale, offered=goods.tiles, recognition=recognition, seconds=now - goods.since, cheaper_choice=doubt
        )
        sale = replace(sale, mixed=mixed.parts if mixed else ())
        if quote.net is not None:
            sale = replace(sale, suspect_tare=state.scale_tare_doubt if state.flagged(Flag.NET) else goods.suspect_tare)
    return begin_sale(state, sale, now)


# JOINED from kiosk/selling/packing.py:
# Pre-packing: one product is held, and each load that comes to rest gets one label.


AT_REST = 0.6  # seconds; a hand that sets a tray down may be steady for a moment


def pack_if_at_rest(state: State, now: float) -> Step:
    goods, packing = state.goods, state.packing
    if not (goods and packing) or packing.relabelling or goods.sold_in_turn is not None:
        return state, []  # not again after a failure or a void either: nothing is resent by itself
    if goods.steady_since is None or now - goods.steady_since < AT_REST:
        return state, []
    return label_pack(state, ev.Pack(), now)


def label_pack(state: State, pack: ev.Pack, now: float) -> Step:
    goods, packing = state.goods, state.packing
    if not (goods and packing) or state.platter is not Platter.LOADED or state.busy:
        return state, []
    if packing.code not in state.products:
        return told(state, Notice.OFF_SALE, now), []
    tray_grams = packing.tray_grams if pack.tray_grams is None else pack.tray_grams
    product = as_packed(state.products[packing.code], tray_grams, packing.marked_down)
    state = replace(state, goods=replace(goods, in_bag=False, container_grams=None, suspect_tare=None))
    if isinstance(quote := state.quote(product, 1), Notice):
        return told(state, quote, now), []
    sale = ev.Sale(state.sale_seq, product, quote, "", (), None, None, pack=pack)
    return begin_sale(state, sale, now)


# JOINED from kiosk/selling/finishing.py:
# What follows a sale: its label comes out, or fails, or is voided.


def sale_finished(state: State, event: ev.SaleFinished, now: float) -> State:
    sale, state = state.selling, replace(state, selling=None)
    if event.result is PrintResult.FAILED:
        return undo(state, sale, Notice.PRINT_FAILED, now)
    if sale and not state.has_next_load and (state.packing or not sale.pack):
        return replace(state, receipt=Receipt(event.sale_id, sale, event.result, now))
    # The next load is already on the platter, and needs the screen.
    return told(state, Notice.PRINT_UNKNOWN, now) if event.result is PrintResult.UNKNOWN else state


def sale_outdated(state: State, product: Product | None, now: float) -> State:
    """Take the product as the store has it now, and ask the shopper to look again."""
    if (sale := state.selling) is None:
        return state
    products = {code: other for code, other in state.products.items() if code != sale.product.code}
    notice = Notice.OFF_SALE
    if product and product.is_offered:
        products[product.code] = product
        notice = Notice.PRICE_CHANGED
    return undo(catalog_changed(replace(state, selling=None), products), sale, notice, now)


def void_finished(state: State, recorded: bool, now: float) -> State:
    sale, state = state.voiding, replace(state, voiding=None)
    if not recorded:
        return told(state, Notice.NOT_VOIDED, now)
    goods = state.goods and replace(state.goods, voided=True)
    if sale and not goods and sale.quote.net and sale.quote.tare and sale.quote.tare_source is TareSource.SHOPPER:
        tare = state.rules.grams(sale.quote.tare - (sale.quote.residue or 0))
        gross = state.rules.grams(sale.quote.net) + tare
        state = replace(state, voided_tare=VoidedTare(gross, tare, sale.suspect_tare, now))
    return undo(replace(state, receipt=None, goods=goods), sale, Notice.VOIDED, now)


def undo(state: State, sale: ev.Sale | None, notice: Notice, now: float) -> State:
    """Free the load, but only if this very sale took it and it still lies there."""
    goods = state.goods
    if sale and goods and goods.sold_in_turn == sale.sale_seq and not (goods.lifted or goods.replaced):
        state = moved(state, Change.FREED, now)
    return told(state, notice, now)


# JOINED from kiosk/selling/weighing.py:
# What a reading means: goods put down, settled or taken off, and a scale that has lost its zero.


LOOK_INTERVAL = 0.15  # while the weight settles
STEADY_BEFORE = 0.1  # a weight is at rest for at least this long before a scale calls it stable
ZERO_DELAY = 5.0  # before a scale that rests below zero is zeroed
TARE_PATIENCE = 60.0  # for a container that was tared on the scale, and taken away to be filled
LEFT_BEHIND = 30.0  # seconds at rest, after which a load that is too light to sell counts as residue
MAX_RESIDUE_GRAMS = Decimal(40)
RESIDUE_NOISE_GRAMS = Decimal(5)


def lose_scale(state: State, now: float) -> State:
    return moved(replace(state, reading=None, residue_since=None), Change.LOST, now)


def zero_asked(state: State) -> Step:
    return state, [ev.ZeroScale()] if state.may_zero else []


def weighed(state: State, now: float) -> Step:
    grams = state.grams
    light = _is_light(state, now)
    if light and state.waiting:
        state = told(replace(state, waiting=None), Notice.LOAD_CHANGED, now)
    if state.flagged(Flag.FAULT):
        return moved(state, Change.LOST, now), []
    if light and state.steady:
        return _unloaded(state, now)
    if state.platter is Platter.LOADED and _is_left_by_load(state):  # and cannot be taken off as a tare
        return moved(state, Change.LOST, now), []
    if grams is None and not (state.flagged(Flag.MOTION) or state.overloaded):
        return _after_sale(state, light), []

    if not light:
        state = replace(state, residue_since=None, zero_tried=False)
        state = _note_max_weight(moved(state, Change.LOADED, now))
    if state.platter is not Platter.LOADED or state.goods is None:
        return _after_sale(state, light), []
    if not state.steady or grams is None:
        return _settling(state, replace(state.goods, steady_since=None), now)
    state, effects = _settled(state, state.goods, grams, now)
    state, packing = pack_if_at_rest(state, now)
    return state, effects + packing


def _is_light(state: State, now: float) -> bool:
    """Whether the platter holds nothing, or only residue."""
    grams, goods = state.grams, state.goods
    if state.flagged(Flag.UNDER_ZERO):
        return True
    if grams is None or grams <= EMPTY_GRAMS:
        return grams is not None
    if grams >= min(state.rules.minimum_grams, MAX_RESIDUE_GRAMS) or state.flagged(Flag.NET):
        return False
    if state.residue_grams > EMPTY_GRAMS and grams <= state.residue_grams + RESIDUE_NOISE_GRAMS:
        return True
    if _is_left_by_load(state) and not state.packing:  # while packing, it may be the next tray
        return True
    if goods is None or goods.steady_since is None or goods.container_grams or state.packing:
        return False
    is_unmoved = abs(grams - (goods.settled_grams or 0)) <= RESIDUE_NOISE_GRAMS
    return state.platter is Platter.LOADED and is_unmoved and now - goods.steady_since > LEFT_BEHIND


def _is_left_by_load(state: State) -> bool:
    """Return whether a load has been lifted, and has left a little behind.

    The platter has not been empty since, so this is nobody's first piece. Only a load that had come to rest counts:
    a hand that puts a first piece down presses on the platter too.
    """
    grams = state.grams
    if state.goods is None or grams is None or not state.steady or state.flagged(Flag.NET):
        return False
    is_little = grams - state.residue_grams < min(state.rules.minimum_grams, MAX_RESIDUE_GRAMS)
    return is_little and state.goods.max_rest_grams - grams > EMPTY_GRAMS


def _note_max_weight(state: State) -> State:
    if state.overloaded:
        grams = state.rules.capacity_grams
    elif state.steady and state.grams is not None:
        grams = state.grams
    else:
        return state
    if state.goods is None or grams <= state.goods.max_rest_grams:
        return state
    return replace(state, goods=replace(state.goods, max_rest_grams=grams))


def _after_sale(state: State, light: bool) -> State:
    """Notice other goods that come before the platter has been seen empty."""
    goods, grams = state.goods, state.grams
    if state.platter is Platter.UNKNOWN and state.steady and not light:
        return next_load_seen(state)
    if state.platter is not Platter.SOLD or goods is None or goods.replaced:
        return state
    sold_grams = goods.settled_grams
    if not state.steady or grams is None:
        is_lifted = light or bool(sold_grams and grams is not None and grams < sold_grams / 2)
        return replace(state, goods=replace(goods, lifted=True)) if is_lifted else state
    if not goods.lifted:
        if sold_grams is None:  # pieces were sold before the weight settled
            return replace(state, goods=replace(goods, settled_grams=grams))
        if abs(grams - sold_grams) <= EMPTY_GRAMS:
            return state
    return next_load_seen(replace(state, goods=replace(goods, replaced=True), load_seq=state.load_seq + 1))


def _unloaded(state: State, now: float) -> Step:
    """The platter is steady and light. But far below zero, every weight would be short by as much."""
    grams, is_net = state.grams, state.flagged(Flag.NET)
    far_below = grams is None or grams < -EMPTY_GRAMS  # some scales only say "under zero"
    residue = Decimal(0) if is_net else max(state.weight or Decimal(0), Decimal(0))
    state = replace(state, residue=residue, scale_tare_doubt=doubt_about_scale_tare(state))
    if not (far_below or (grams and not is_net)):
        state = replace(state, residue_since=None, zero_tried=False, tare_spent=False)
        return moved(state, Change.EMPTIED, now), []

    since = now if state.residue_since is None else state.residue_since
    may_be_tare = is_net or grams is None
    abandoned = may_be_tare and not state.tare_spent and now - since > TARE_PATIENCE
    spent = far_below and (state.tare_spent or abandoned)
    state = replace(state, residue_since=since, tare_spent=spent, zero_tried=state.zero_tried and not abandoned)
    state = moved(state, Change.LOST if spent or (far_below and not may_be_tare) else Change.EMPTIED, now)
    # A load above zero may be goods, so it is zeroed only when someone asks.
    if residue or state.zero_tried or now - since <= ZERO_DELAY or (is_net and not spent):
        return state, []
    effects: list[ev.Effect] = []
    if spent:
        effects.append(ev.ClearTare())
    if state.can_zero:
        effects.append(ev.ZeroScale())
    return replace(state, zero_tried=True), effects


def _settling(state: State, goods: Goods, now: float) -> Step:
    """Looks early, so that the tiles are there by the time the weight is."""
    if goods.settled_grams is not None:
        return container_if_lifted(replace(state, goods=replace(goods, moved=goods.moved or now)), now), []
    # A weight that only awaits its second reading is about to be stable.
    looked_lately = goods.looked is not None and now - goods.looked < LOOK_INTERVAL
    if goods.tiles or (looked_lately and state.flagged(Flag.MOTION)):
        return state, []
    goods = replace(goods, looked=now, looks=goods.looks + 1)
    return replace(state, goods=goods), [ev.Recognise(state.load_seq, False, now)]


def _settled(state: State, goods: Goods, grams: Decimal, now: float) -> Step:
    waiting = state.waiting
    state = replace(state, waiting=None)
    effects: list[ev.Effect] = []
    if goods.settled_grams is None or abs(grams - goods.settled_grams) > EMPTY_GRAMS:
        if goods.settled_grams is not None:
            state, goods = (
                replace(state, load_seq=state.load_seq + 1),
                replace(goods, recognition=None, question=None, mixed=None, goes_on_mixed=False),
            )
        goods = replace(goods, settled_grams=grams, looked=now, recognised_at_rest=False, moved=goods.moved or now)
        goods = replace(goods, was_gross=not state.flagged(Flag.NET))
    if goods.moved:  # also at the same weight, which other goods may have
        state = container_if_settled(state, replace(goods, moved=None, steady_since=now), grams, now)
        effects.append(ev.Recognise(state.load_seq, True, max(goods.moved, now - STEADY_BEFORE)))
    if waiting is None:
        return state, effects
    # The platter swings about the true weight, so a tap's weight is only near it.
    if abs(grams - waiting.grams) > max(EMPTY_GRAMS, grams / 10):
        return told(state, Notice.LOAD_CHANGED, now), effects
    state, selling = tapped(state, waiting.tap, now)
    return state, effects + selling


# JOINED from kiosk/selling/machine.py:
# The weighing state machine: step(state, event, now) -> (state, effects). No I/O and no clock.


READING_LIFE = 1.0
TAP_PATIENCE = 3.0
NOTICE_LIFE = 5.0
RECEIPT_LIFE = 4.0  # once nothing lies on the platter


def step(state: State, event: ev.Event, now: float) -> Step:
    state = _expire(state, now)
    match event:
        case ev.Tick():
            return state, []
        case ev.Weighed(reading):
            return weighed(replace(state, reading=reading, read_at=now), now)
        case ev.ScaleLost():
            return lose_scale(state, now), []
        case ev.PrinterReported(status):
            outdated = state.notice is state.fault and status is not state.printer
            return replace(state, printer=status, notice=None if outdated else state.notice), []
        case ev.CatalogChanged(products, kinds):
            offered = {product.code: product for product in products if product.is_offered}
            return catalog_changed(replace(state, kinds=kinds), offered), []
        case ev.Recognised():
            return recognised(state, event), []
        case ev.Tapped():
            return tapped(state, event, now)
        case ev.QuestionDismissed():
            return replace(state, goods=state.goods and replace(state.goods, question=None)), []
        case ev.MixedAccepted(load):
            if state.goods and state.goods.mixed and load == state.load_seq:
                state = replace(state, goods=replace(state.goods, goes_on_mixed=True))
            return state, []
        case ev.BagToggled():
            return bag_toggled(state), []
        case ev.ContainerWeighed():
            return container_weighed(state, event, now)
        case ev.ContainerConfirmed(load):
            return container_confirmed(state, load)
        case ev.ZeroRequested():
            return zero_asked(state)
        case ev.ContainerKeyed(number):
            return container_keyed(state, number), []
        case ev.StickerFinished(result):
            return sticker_finished(state, result, now)
        case ev.StaffCalled(calling):
            return replace(state, calling=calling), [ev.SetStaffCall(calling, state.fault or state.notice)]
        case ev.CallChanged(calling):
            return replace(state, calling=calling), []
        case ev.PackingChanged(packing):
            return replace(state, packing=packing, receipt=None, waiting=None), []
        case ev.RelabelRequested(load, pack):
            return (
                label_pack(state, pack, now) if load == state.load_seq else (told(state, Notice.LOAD_CHANGED, now), [])
            )
        case ev.VoidRequested(sale_id):
            if state.receipt and state.receipt.sale_id == sale_id and state.can_void(now):
                return replace(state, voiding=state.receipt.sale), [ev.Void(sale_id)]
            return state, []
        case ev.SaleRefused(printer):
            notice = Notice.NOT_RECORDED if printer is PrinterStatus.READY else Notice.PRINT_FAILED
            return undo(replace(state, printer=printer, selling=None), state.selling, notice, now), []
        case ev.SaleOutdated(product):
            return sale_outdated(state, product, now), []
        case ev.SaleFinished():
            came_out = event.result in (PrintResult.PRINTED, PrintResult.SENT)
            return sale_finished(state, event, now), [ev.Chime()] if came_out else []
        case ev.VoidFinished(recorded):
            return void_finished(state, recorded, now), []
        case _:
            assert_never(event)


def _expire(state: State, now: float) -> State:
    if state.reading and now - state.read_at > READING_LIFE:
        state = lose_scale(state, now)
    if state.notice and now - state.notice_since > NOTICE_LIFE:
        state = replace(state, notice=None)
    if state.waiting and now - state.waiting.since > TAP_PATIENCE:
        state = told(replace(state, waiting=None), Notice.NOT_SETTLED, now)
    if (receipt := state.receipt) and not state.goods:
        if receipt.is_shown and now - max(receipt.since, state.platter_since) > RECEIPT_LIFE:
            state = replace(state, receipt=replace(receipt, is_shown=False), shopper_seq=state.shopper_seq + 1)
        elif not receipt.is_shown and now - receipt.since > VOID_TIMEOUT:
            state = replace(state, receipt=None)
    return state
