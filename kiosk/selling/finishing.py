"""What follows a sale: its label comes out, or fails, or is voided."""

from dataclasses import replace

from hardware.printers.printer import PrintResult
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import TareSource
from kiosk.selling.state import Platter, Receipt, State, VoidedTare
from kiosk.selling.transitions import Change, moved, told


def sale_finished(state: State, event: ev.SaleFinished, now: float) -> State:
    sale, state = state.selling, replace(state, selling=None)
    if event.result is PrintResult.FAILED:
        return undo(state, sale, Notice.PRINT_FAILED, now)
    if sale and state.platter is not Platter.LOADED and (state.packing or not sale.pack):
        return replace(state, receipt=Receipt(event.sale_id, sale, event.result, now))
    # The next load is already on the platter, and needs the screen.
    return told(state, Notice.PRINT_UNKNOWN, now) if event.result is PrintResult.UNKNOWN else state


def void_finished(state: State, recorded: bool, now: float) -> State:
    sale, state = state.voiding, replace(state, voiding=None)
    if not recorded:
        return told(state, Notice.NOT_VOIDED, now)
    goods, quote = state.goods and replace(state.goods, voided=True), sale and sale.quote
    if not goods and quote and quote.net and quote.tare and quote.tare_source is TareSource.SHOPPER:
        grams = state.rules.grams
        state = replace(state, voided_tare=VoidedTare(grams(quote.net + quote.tare), grams(quote.tare), now))
    return undo(replace(state, receipt=None, goods=goods), sale, Notice.VOIDED, now)


def undo(state: State, sale: ev.Sale | None, notice: Notice, now: float) -> State:
    """Frees the load, but only if this very sale took it."""
    if sale and state.goods and state.goods.sold_in_turn == sale.turn:
        state = moved(state, Change.FREED, now)
    return told(state, notice, now)
