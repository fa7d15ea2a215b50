"""A shopper's bag or own container. Its tare belongs to the load, so it cannot reach the next shopper."""

from dataclasses import replace
from decimal import Decimal

from hardware.printers.printer import PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import STICKER_DIGITS as STICKER_DIGITS
from kiosk.selling.pricing import sticker_number as sticker_number
from kiosk.selling.pricing import sticker_weight as sticker_weight
from kiosk.selling.state import EMPTY_GRAMS, Goods, Platter, State
from kiosk.selling.transitions import Step, tare_dropped, told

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
        tare_doubt=_produce_in(goods.sighting) or goods.tare_doubt,
        tare_confirmed=goods.tare_confirmed and is_same,
        sticker_language=event.sticker_language,
    )
    return _start_filling(replace(state, notice=None), goods)


def container_confirmed(state: State, load: int) -> Step:
    goods = state.tareable
    if not (goods and goods.asks_about_container and load == state.load):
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
    if goods.tare_doubt or not is_filling(state, goods) or not (doubt := _produce_in(goods.sighting)):
        return replace(state, goods=goods)
    state = replace(state, goods=replace(goods, tare_doubt=doubt, tare_confirmed=False))
    return _note_sticker(state) if goods.stickered_grams or state.printing_sticker else state


def doubt_about_scale_tare(state: State) -> ev.TareDoubt | None:
    """Return the doubt about the scale's own tare, given a steady reading of an empty or tared platter."""
    if not state.flagged(Flag.NET):
        return None
    goods = state.goods
    if goods and goods.was_gross and state.platter is Platter.LOADED:  # the tare key was pressed under this load
        return _produce_in(goods.sighting)
    return state.scale_tare_doubt


def _produce_in(sighting: ev.Sighting | None) -> ev.TareDoubt | None:
    if not (sighting and sighting.ranking):
        return None
    # Among many varieties the camera may be unsure which it is, and still sure that it is one of them.
    probability = sum(probability for _, probability in sighting.ranking)
    if sighting.unsure and not probability >= LIKELY_PRODUCE:
        return None
    return ev.TareDoubt(sighting.ranking[0][0], probability)


def container_keyed(state: State, number: str | None) -> State:
    if not (goods := state.tareable):
        return state
    weight = sticker_weight(state.rules, number or "")
    grams = weight and state.rules.grams(weight)
    doubt = state.doubted_stickers.get(grams) if grams else None
    goods = replace(goods, container_grams=grams, container_keyed=True, in_bag=False, sticker_language=None)
    return replace(state, goods=replace(goods, tare_doubt=doubt, tare_confirmed=True))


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
        goods = replace(goods, tare_doubt=voided.doubt, tare_confirmed=True)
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
    if not (goods and goods.tare_doubt and goods.container_grams):
        return state
    earlier = list(state.doubted_stickers.items())[-MAX_DOUBTED_STICKERS:]
    return replace(state, doubted_stickers=dict(earlier) | {goods.container_grams: goods.tare_doubt})
