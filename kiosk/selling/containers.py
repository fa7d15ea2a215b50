"""A shopper's bag or own container. Its tare belongs to the load, so it cannot reach the next shopper."""

from dataclasses import replace
from decimal import ROUND_CEILING, Decimal

from hardware.printers.printer import PrintResult
from kiosk.selling import events as ev
from kiosk.selling.check_digits import check_digit, ends_in_check_digit
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Rules
from kiosk.selling.state import EMPTY_GRAMS, Goods, State
from kiosk.selling.transitions import Step, tare_dropped, told
from kiosk.selling.units import DISPLAY_DECIMALS, GRAMS

STICKER_DIGITS = 5
SAME_GRAMS, RETURN_PATIENCE = 5, 60.0  # for goods that are put back after a void


def sticker_number(rules: Rules, grams: Decimal) -> str:
    """The tare in grams or hundredths of a pound, and a check digit, so that a slip of the finger is no price."""
    steps = (grams / GRAMS[rules.unit]).scaleb(DISPLAY_DECIMALS[rules.unit]).to_integral_value(ROUND_CEILING)
    return (digits := f"{int(steps):0{STICKER_DIGITS - 1}}") + check_digit(digits)


def sticker_weight(rules: Rules, number: str) -> Decimal | None:
    if len(number) != STICKER_DIGITS or not ends_in_check_digit(number):
        return None
    weight = Decimal(number[:-1]).scaleb(-DISPLAY_DECIMALS[rules.unit])
    return weight if 0 < rules.grams(weight) <= rules.heaviest_container_grams else None


def bag_toggled(state: State) -> State:
    if not (goods := state.tareable) or goods.container_grams:  # a filled container cannot be weighed again
        return state
    return replace(state, goods=replace(goods, in_bag=not goods.in_bag))


def container_weighed(state: State, event: ev.ContainerWeighed, now: float) -> Step:
    if not (goods := state.tareable):
        return state, []
    if event.weight != state.weight or not state.steady:
        return told(state, Notice.LOAD_CHANGED, now), []
    if (grams := state.rules.grams(event.weight)) > state.rules.heaviest_container_grams:
        return told(state, Notice.CONTAINER_TOO_HEAVY, now), []
    goods = replace(goods, container_grams=grams, container_keyed=False, in_bag=False, question=None, tiles=())
    state = replace(state, goods=goods, notice=None)
    if event.sticker_language is None or goods.stickered_grams == grams:
        return state, []
    return replace(state, printing_sticker=True), [ev.PrintSticker(grams, event.sticker_language)]


def container_keyed(state: State, number: str | None) -> State:
    if not (goods := state.tareable):
        return state
    weight = sticker_weight(state.rules, number or "")
    grams = weight and state.rules.grams(weight)
    return replace(state, goods=replace(goods, container_grams=grams, container_keyed=True, in_bag=False))


def container_if_lifted(state: State, now: float) -> State:
    """While the weight moves. Other goods may take the container's place in one movement."""
    tare = state.goods and state.goods.container_grams
    return tare_dropped(state, now) if tare and state.grams is not None and state.grams < tare / 2 else state


def container_if_settled(state: State, goods: Goods, grams: Decimal, now: float) -> State:
    voided = state.voided_tare
    if voided and abs(grams - voided.gross_grams) <= SAME_GRAMS and now - voided.since < RETURN_PATIENCE:
        goods = replace(goods, container_grams=voided.tare_grams, container_keyed=True)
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
