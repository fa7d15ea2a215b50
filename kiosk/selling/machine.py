"""The weighing state machine: step(state, event, now) -> (state, effects). No I/O and no clock."""

from dataclasses import replace
from typing import assert_never

from hardware.printers.printer import PrinterStatus, PrintResult
from kiosk.selling import events as ev
from kiosk.selling.choosing import catalog_changed, recognised, tapped
from kiosk.selling.containers import (
    bag_toggled,
    container_confirmed,
    container_keyed,
    container_weighed,
    sticker_finished,
)
from kiosk.selling.finishing import sale_finished, sale_outdated, undo, void_finished
from kiosk.selling.notices import Notice
from kiosk.selling.packing import label_pack
from kiosk.selling.state import VOID_UNTIL, State
from kiosk.selling.transitions import Step, told
from kiosk.selling.weighing import lose_scale, weighed, zero_asked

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
        case ev.QuestionLeft():
            return replace(state, goods=state.goods and replace(state.goods, question=None)), []
        case ev.MixedAccepted(load):
            if state.goods and state.goods.mixed and load == state.load:
                state = replace(state, goods=replace(state.goods, goes_on_mixed=True))
            return state, []
        case ev.BagToggled():
            return bag_toggled(state), []
        case ev.ContainerWeighed():
            return container_weighed(state, event, now)
        case ev.ContainerConfirmed(load):
            return container_confirmed(state, load)
        case ev.ZeroAsked():
            return zero_asked(state)
        case ev.ContainerKeyed(number):
            return container_keyed(state, number), []
        case ev.StickerFinished(result):
            return sticker_finished(state, result, now)
        case ev.StaffCalled(calling):
            return replace(state, calling=calling), [ev.Call(calling, state.fault or state.notice)]
        case ev.CallChanged(calling):
            return replace(state, calling=calling), []
        case ev.PackingChanged(packing):
            return replace(state, packing=packing, receipt=None, waiting=None), []
        case ev.Relabelled(load, pack):
            return label_pack(state, pack, now) if load == state.load else (told(state, Notice.LOAD_CHANGED, now), [])
        case ev.VoidAsked(sale_id):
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
            state = replace(state, receipt=replace(receipt, is_shown=False), shopper=state.shopper + 1)
        elif not receipt.is_shown and now - receipt.since > VOID_UNTIL:
            state = replace(state, receipt=None)
    return state
