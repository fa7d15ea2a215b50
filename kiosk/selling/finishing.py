"""What follows a sale: its label comes out, or fails, or is voided."""

from dataclasses import replace

from hardware.printers.printer import PrintResult
from kiosk.selling import events as ev
from kiosk.selling.choosing import catalog_changed
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import TareSource
from kiosk.selling.product import Product
from kiosk.selling.state import Receipt, State, VoidedTare
from kiosk.selling.transitions import Change, moved, told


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
        state = replace(state, voided_tare=VoidedTare(gross, tare, sale.tare_doubt, now))
    return undo(replace(state, receipt=None, goods=goods), sale, Notice.VOIDED, now)


def undo(state: State, sale: ev.Sale | None, notice: Notice, now: float) -> State:
    """Free the load, but only if this very sale took it and it still lies there."""
    goods = state.goods
    if sale and goods and goods.sold_in_turn == sale.turn and not (goods.lifted or goods.replaced):
        state = moved(state, Change.FREED, now)
    return told(state, notice, now)
