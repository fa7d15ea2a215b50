"""The weighing state machine: `step(state, event, now)` returns the next state and a list of effects.

Every change of `State` is in this file. It does no I/O and reads no clock: `runtime.loop` feeds it events, hands its
effects to other threads, and those answer with further events. So any sequence can be replayed in a test.

The parts of the state
----------------------
The state is several small machines side by side.

1. The platter (`State.platter`) decides whether a weight may be sold. `TRANSITIONS` is this diagram:

                 EMPTIED            LOADED              SOLD
       UNKNOWN ----------> EMPTY ----------> LOADED ----------> SOLD
          ^                  ^                |  ^    FREED     |  |
          |                  |                |  +--------------+  |
          |                  +--- EMPTIED ----+--------------------+
          |
          +--- LOST, from any other state

   EMPTIED  A steady reading shows nothing, or only residue.
   LOADED   Any reading shows more than that.
   SOLD     A tap, or a pack at rest, has begun a sale.
   FREED    That sale was refused, did not print or was voided, and its goods still lie there.
   LOST     The weight cannot be trusted: the scale is silent, faulty or far below zero, its own tare has outlived
            its sale, a lifted load has left something that cannot be tared, or goods were added to a light piece
            that may be another shopper's.

   One load gets one label because SOLD leads to another sale by weight only through EMPTY or FREED.

2. The goods (`State.goods`) hold all that belongs to one shopper's load: tiles, bag, container and questions. They
   are made on LOADED and dropped on EMPTIED and LOST, so none of it can reach the next shopper. The one exception
   is the tare of a voided label: goods of the same weight that are put back within a minute get it again.

3. The checkout is idle, or is at work on one `Sell`, `Void` or `PrintSticker`. A finished sale leaves a
   `receipt`, through which it can be voided until that times out or other goods come.

4. The scale's zero. Residue is what the empty platter showed last, and is tared for the next goods. A scale that
   rests below zero is zeroed. A tare of its own is cleared once it is *spent*: used by a sale, or abandoned.

5. Sequence numbers make late input harmless. `load_seq` rises whenever the platter holds something else, and
   `sale_seq` whenever a sale begins. A tap or a camera result that names an earlier number sells nothing.
   `shopper_seq` rises with each visit, and tells the screen to start afresh.

The rest (products, printer status, packing, the call for staff) copies what the events say.

Legal combinations
------------------
- There are `goods` exactly while the platter is LOADED or SOLD.
- Without a `reading`, the platter is UNKNOWN.
- There is a `pending_tap`, or a `question` about the goods, only while the platter is LOADED.
- At most one of `sale_in_progress`, `void_in_progress` and `is_printing_sticker` is set.
- There is no `receipt` while a sale is in progress.
- Goods sold by the piece need no weight, so their sale can be in progress whatever the platter holds.

The sections below are: the entry point, the platter, readings, the camera, bags and containers, taps, pre-packing,
and the checkout's answers. A function named `_on_*` handles one event.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from enum import Enum, auto
from typing import Any, assert_never

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Quote, TareSource, sticker_weight
from kiosk.selling.product import Product, as_packed
from kiosk.selling.state import (
    EMPTY_GRAMS,
    MAX_TILES,
    VOID_TIMEOUT,
    ZERO_DELAY,
    ChoiceQuestion,
    Goods,
    PendingTap,
    Platter,
    Receipt,
    State,
    VoidedTare,
)

StepResult = tuple[State, list[ev.Effect]]

# All times are in seconds.
READING_TTL = 1.0
NOTICE_TTL = 5.0
RECEIPT_TTL = 4.0  # on the screen, once nothing lies on the platter
TAP_TIMEOUT = 3.0  # for the weight to settle


# --- The entry point ---


def step(state: State, event: ev.Event, now: float) -> StepResult:
    """Return the state after an event that happened at `now`, and the effects to carry out."""
    state = _expire(state, now)
    match event:
        case ev.Tick():
            return state, []
        case ev.Weighed(reading):
            return _on_weighed(replace(state, reading=reading, read_at=now), now)
        case ev.ScaleLost():
            return _on_scale_lost(state, now), []
        case ev.PrinterReported(status):
            return _on_printer_reported(state, status), []
        case ev.CatalogChanged(products, families):
            offered = {product.code: product for product in products if product.is_offered}
            return _with_products(replace(state, families=families), offered), []
        case ev.CallChanged(calling):
            return replace(state, calling=calling), []

        case ev.Tapped():
            return _on_tap(state, event, now)
        case ev.QuestionDismissed():
            return _with_goods(state, question=None), []
        case ev.MixedAccepted(load_seq):
            return _on_mixed_accepted(state, load_seq), []
        case ev.BagToggled():
            return _on_bag_toggled(state), []
        case ev.ContainerWeighed():
            return _on_container_weighed(state, event, now)
        case ev.ContainerConfirmed(load_seq):
            return _on_container_confirmed(state, load_seq)
        case ev.ContainerKeyed(number):
            return _on_container_keyed(state, number), []
        case ev.ZeroRequested():
            return state, [ev.ZeroScale()] if state.may_zero else []
        case ev.VoidRequested(sale_id):
            return _on_void_requested(state, sale_id, now)
        case ev.StaffCalled(calling):
            return replace(state, calling=calling), [ev.SetStaffCall(calling, about=state.fault or state.notice)]
        case ev.PackingChanged(packing):
            return replace(state, packing=packing, receipt=None, pending_tap=None), []
        case ev.RelabelRequested():
            return _on_relabel_requested(state, event, now)

        case ev.Recognised():
            return _on_recognised(state, event), []
        case ev.SaleRefused(printer):
            return _cancel_sale(replace(state, printer=printer), Notice.PRINT_FAILED, now), []
        case ev.SaleNotRecorded():
            return _cancel_sale(replace(state, printer=PrinterStatus.READY), Notice.NOT_RECORDED, now), []
        case ev.SaleOutdated(product):
            return _on_sale_outdated(state, product, now), []
        case ev.SaleFinished():
            return _on_sale_finished(state, event, now)
        case ev.VoidFinished(recorded):
            return _on_void_finished(state, recorded, now), []
        case ev.StickerFinished(result):
            return _on_sticker_finished(state, result, now)
        case _:
            assert_never(event)


def _expire(state: State, now: float) -> State:
    """Apply every timeout that has run out."""
    if state.reading and now - state.read_at > READING_TTL:
        state = _on_scale_lost(state, now)
    if state.notice and now - state.notice_since > NOTICE_TTL:
        state = replace(state, notice=None)
    if state.pending_tap and now - state.pending_tap.since > TAP_TIMEOUT:
        state = _with_notice(replace(state, pending_tap=None), Notice.NOT_SETTLED, now)
    receipt = state.receipt
    if receipt and not state.goods:
        if receipt.is_shown and now - max(receipt.since, state.platter_since) > RECEIPT_TTL:
            state = replace(state, receipt=replace(receipt, is_shown=False), shopper_seq=state.shopper_seq + 1)
        elif not receipt.is_shown and now - receipt.since > VOID_TIMEOUT:
            state = replace(state, receipt=None)
    return state


def _on_printer_reported(state: State, status: PrinterStatus) -> State:
    is_notice_about_fault = state.notice is not None and state.notice is state.fault
    if is_notice_about_fault and status is not state.printer:
        state = replace(state, notice=None)
    return replace(state, printer=status)


def _with_notice(state: State, notice: Notice, now: float) -> State:
    return replace(state, notice=notice, notice_since=now)


def _with_goods(state: State, **changes: Any) -> State:
    """Return the state with these fields of its goods changed. Without goods, nothing changes."""
    if state.goods is None:
        return state
    return replace(state, goods=replace(state.goods, **changes))


def _with_products(state: State, products: Mapping[str, Product]) -> State:
    """Take new products, and withdraw a question about one that is no longer offered."""
    question = state.goods and state.goods.question
    if question and not (question.chosen in products and question.seen in products):
        state = _with_goods(state, question=None)
    return replace(state, products=products)


# --- The platter ---


class PlatterChange(Enum):
    """A cause for the platter to change its state. The module's docstring says when each happens."""

    EMPTIED = auto()
    LOADED = auto()
    SOLD = auto()
    FREED = auto()
    LOST = auto()


# Any other pair leaves the platter as it is.
TRANSITIONS = {
    (Platter.UNKNOWN, PlatterChange.EMPTIED): Platter.EMPTY,
    (Platter.EMPTY, PlatterChange.LOADED): Platter.LOADED,
    (Platter.EMPTY, PlatterChange.LOST): Platter.UNKNOWN,
    (Platter.LOADED, PlatterChange.EMPTIED): Platter.EMPTY,
    (Platter.LOADED, PlatterChange.SOLD): Platter.SOLD,
    (Platter.LOADED, PlatterChange.LOST): Platter.UNKNOWN,
    (Platter.SOLD, PlatterChange.EMPTIED): Platter.EMPTY,
    (Platter.SOLD, PlatterChange.FREED): Platter.LOADED,
    (Platter.SOLD, PlatterChange.LOST): Platter.UNKNOWN,
}


def _transition(state: State, change: PlatterChange, now: float) -> State:
    """Move the platter along `TRANSITIONS`. Nothing else sets `State.platter`, or makes or drops the goods."""
    platter = TRANSITIONS.get((state.platter, change))
    if platter is None:
        return state
    state = replace(state, platter=platter, platter_since=now)
    if change is PlatterChange.LOADED:
        return _begin_goods(state, now)
    if change in (PlatterChange.EMPTIED, PlatterChange.LOST):
        return _end_goods(state, now)
    return state


def _begin_goods(state: State, now: float) -> State:
    state = _end_receipt(state)
    if state.notice is not Notice.TARE_REMOVED:  # that one stays, as the container may be back, filled
        state = replace(state, notice=None)
    return replace(state, load_seq=state.load_seq + 1, goods=Goods(placed_at=now, moved_at=now))


def _end_goods(state: State, now: float) -> State:
    # A nudge of the platter that never settled is no visit. One with a receipt ends with the receipt.
    was_visit = state.goods is not None and state.goods.settled_grams is not None
    if was_visit and not state.shows_receipt:
        state = replace(state, shopper_seq=state.shopper_seq + 1)
    state = _drop_container_tare(state, now)
    return replace(state, load_seq=state.load_seq + 1, goods=None, pending_tap=None)


def _end_receipt(state: State) -> State:
    """End the last sale's receipt because other goods have come, so that the next shopper cannot void its label."""
    if state.shows_receipt:
        state = replace(state, shopper_seq=state.shopper_seq + 1)
    return replace(state, receipt=None, has_next_load=True)


# --- Readings ---

MAX_RESIDUE_GRAMS = Decimal(40)
RESIDUE_NOISE_GRAMS = Decimal(5)
LIGHT_PIECE_TIMEOUT = 2.0  # at rest, after which whoever adds to a piece that is too light to sell may not be its owner
ABANDONED_PIECE_TIMEOUT = 30.0  # at rest, after which a first piece that is too light to sell counts as residue
SCALE_TARE_TIMEOUT = 60.0  # for a container that was tared on the scale, and taken away to be filled
EARLY_REQUEST_INTERVAL = 0.15  # between camera frames while the weight settles
STABLE_LAG = 0.1  # a weight is at rest for at least this long before a scale calls it stable


def _on_scale_lost(state: State, now: float) -> State:
    return _transition(replace(state, reading=None, off_zero_since=None), PlatterChange.LOST, now)


def _on_weighed(state: State, now: float) -> StepResult:
    """Work out what `state.reading`, which is new, means for the platter."""
    looks_empty = _looks_empty(state, now)
    if looks_empty and state.pending_tap:
        state = _with_notice(replace(state, pending_tap=None), Notice.LOAD_CHANGED, now)
    if state.has_flag(Flag.FAULT):
        return _transition(state, PlatterChange.LOST, now), []
    if looks_empty and state.steady:
        return _handle_empty_platter(state, now)
    if state.platter is Platter.LOADED and _is_left_by_load(state):
        # What was left does not count as residue, or it would have looked empty. So it must be cleared.
        return _transition(state, PlatterChange.LOST, now), []

    grams = state.grams
    # Some scales send no weight while it moves or is too high. Any other reading without one says nothing.
    if grams is None and not (state.has_flag(Flag.MOTION) or state.is_overloaded):
        return _watch_for_next_load(state, looks_empty), []
    if not looks_empty:
        state = replace(state, off_zero_since=None, has_tried_zero=False)
        state = _transition(state, PlatterChange.LOADED, now)
        state = _track_max_weight(state)

    goods = state.goods
    if state.platter is not Platter.LOADED or goods is None:
        return _watch_for_next_load(state, looks_empty), []
    if not state.steady or grams is None:
        return _handle_moving_goods(state, goods, now)
    if _may_include_abandoned_piece(state, goods, grams):
        return _transition(state, PlatterChange.LOST, now), []
    state, camera_effects = _handle_steady_goods(state, goods, grams, now)
    state = _track_light_piece(state, grams, now)
    state, tap_effects = _resume_pending_tap(state, grams, now)
    state, pack_effects = _pack_if_at_rest(state, now)
    return state, camera_effects + tap_effects + pack_effects


def _looks_empty(state: State, now: float) -> bool:
    """Return whether the reading shows nothing, or only residue."""
    if state.has_flag(Flag.UNDER_ZERO):
        return True
    grams = state.grams
    if grams is None:
        return False
    if grams <= EMPTY_GRAMS:
        return True
    if grams >= _residue_limit(state) or state.is_net:
        return False
    is_known_residue = state.residue_grams > EMPTY_GRAMS and grams <= state.residue_grams + RESIDUE_NOISE_GRAMS
    if is_known_residue:
        return True
    if state.packing:  # it may be an empty tray, which has a tare of its own
        return False
    return _is_left_by_load(state) or _is_abandoned_piece(state, grams, now)


def _residue_limit(state: State) -> Decimal:
    """Return the grams from which something is goods, and never residue."""
    return min(state.rules.minimum_grams, MAX_RESIDUE_GRAMS)


def _is_left_by_load(state: State) -> bool:
    """Return whether a load has been lifted, and has left a little behind.

    The platter has not been empty since, so this is nobody's first piece. Only a load that had come to rest counts:
    a hand that puts a first piece down presses on the platter too.
    """
    grams = state.grams
    if state.goods is None or grams is None or not state.steady or state.is_net:
        return False
    is_little = grams - state.residue_grams < _residue_limit(state)
    return is_little and state.goods.max_rest_grams - grams > EMPTY_GRAMS


def _is_abandoned_piece(state: State, grams: Decimal, now: float) -> bool:
    """Return whether something light was put on the empty platter, and nobody has added to it for a long time."""
    goods = state.goods
    if state.platter is not Platter.LOADED or goods is None or goods.steady_since is None or goods.container_grams:
        return False
    is_unmoved = abs(grams - (goods.settled_grams or 0)) <= RESIDUE_NOISE_GRAMS
    return is_unmoved and now - goods.steady_since > ABANDONED_PIECE_TIMEOUT


def _is_too_light(state: State, grams: Decimal) -> bool:
    return grams - state.residue_grams < state.rules.minimum_grams


def _track_light_piece(state: State, grams: Decimal, now: float) -> State:
    """Note when a load that is too light to sell has lain long enough for its owner to have left."""
    if state.goods and _is_too_light(state, grams) and now - state.goods.settled_at > LIGHT_PIECE_TIMEOUT:
        return _with_goods(state, may_be_abandoned=True)
    return state


def _may_include_abandoned_piece(state: State, goods: Goods, grams: Decimal) -> bool:
    """Return whether goods have been added to such a load.

    Charging for it may overcharge the next shopper, and taring it may undercharge a slow one. So the platter must be
    cleared. A tray, or a container that was weighed here, is not charged for and may wait.
    """
    if state.packing or (goods.container_grams and not goods.is_container_keyed):
        return False
    return goods.may_be_abandoned and not _is_too_light(state, grams)


def _track_max_weight(state: State) -> State:
    if state.is_overloaded:
        grams = state.rules.capacity_grams
    elif state.steady and state.grams is not None:
        grams = state.grams
    else:
        return state
    if state.goods is None or grams <= state.goods.max_rest_grams:
        return state
    return _with_goods(state, max_rest_grams=grams)


def _handle_empty_platter(state: State, now: float) -> StepResult:
    """Handle a steady reading that looks empty. Far below zero it is not to be trusted: every weight would be short."""
    grams = state.grams
    is_far_below = grams is None or grams < -EMPTY_GRAMS  # some scales only say "under zero"
    residue = Decimal(0) if state.is_net else max(state.weight or Decimal(0), Decimal(0))
    state = replace(state, residue=residue, suspect_scale_tare=_suspect_scale_tare(state))

    is_at_zero = not is_far_below and (grams == 0 or state.is_net)
    if is_at_zero:
        state = replace(state, off_zero_since=None, has_tried_zero=False, is_scale_tare_spent=False)
        return _transition(state, PlatterChange.EMPTIED, now), []

    off_zero_since = now if state.off_zero_since is None else state.off_zero_since
    seconds_off_zero = now - off_zero_since
    state = replace(state, off_zero_since=off_zero_since)

    # Lifting a container that was tared on the scale also gives a weight below zero. Its owner may come back.
    may_be_scale_tare = state.is_net or grams is None
    if may_be_scale_tare and not state.is_scale_tare_spent and seconds_off_zero > SCALE_TARE_TIMEOUT:
        state = replace(state, is_scale_tare_spent=True, has_tried_zero=False)
    if not is_far_below:
        state = replace(state, is_scale_tare_spent=False)

    is_untrusted = is_far_below and (state.is_scale_tare_spent or not may_be_scale_tare)
    state = _transition(state, PlatterChange.LOST if is_untrusted else PlatterChange.EMPTIED, now)
    if seconds_off_zero <= ZERO_DELAY:
        return state, []
    return _correct_zero(state)


def _correct_zero(state: State) -> StepResult:
    """Ask the scale, once, to return to zero from below it."""
    # A weight above zero may be goods, so it is zeroed only when someone asks.
    is_tare_in_use = state.is_net and not state.is_scale_tare_spent
    if state.residue or state.has_tried_zero or is_tare_in_use:
        return state, []
    effects: list[ev.Effect] = []
    if state.is_scale_tare_spent:
        effects.append(ev.ClearTare())
    if state.can_zero:
        effects.append(ev.ZeroScale())
    return replace(state, has_tried_zero=True), effects


def _handle_moving_goods(state: State, goods: Goods, now: float) -> StepResult:
    """Ask the camera while new goods settle, so that the tiles are there by the time the weight is."""
    if goods.settled_grams is not None:
        state = _with_goods(state, steady_since=None, moved_at=goods.moved_at or now)
        return _drop_tare_if_container_lifted(state, now), []
    # Without the motion flag, the weight only awaits its second reading, and is about to be stable.
    was_just_requested = goods.requested_at is not None and now - goods.requested_at < EARLY_REQUEST_INTERVAL
    if goods.tiles or (was_just_requested and state.has_flag(Flag.MOTION)):
        return state, []
    state = _with_goods(state, requested_at=now, early_requests=goods.early_requests + 1)
    return state, [ev.Recognise(state.load_seq, settled=False, after=now)]


def _handle_steady_goods(state: State, goods: Goods, grams: Decimal, now: float) -> StepResult:
    """Note a new weight, and ask the camera again if the goods have moved."""
    moved_at = goods.moved_at
    if goods.settled_grams is None or abs(grams - goods.settled_grams) > EMPTY_GRAMS:
        if goods.settled_grams is not None:  # goods were added, taken off or swapped
            state = replace(state, load_seq=state.load_seq + 1)
            state = _with_goods(state, recognition=None, question=None, mixed=None, is_mixed_accepted=False)
        state = _with_goods(
            state,
            settled_grams=grams,
            settled_at=now,
            was_gross=not state.is_net,
            requested_at=now,
            recognised_at_rest=False,
        )
        moved_at = moved_at or now
    if not moved_at:
        return state, []
    # The camera is asked even if the weight is the same as before: other goods may weigh the same.
    state = _with_goods(state, moved_at=None, steady_since=now)
    state = _restore_voided_tare(state, grams, now)
    state = _drop_tare_if_container_swapped(state, grams, now)
    return state, [ev.Recognise(state.load_seq, settled=True, after=max(moved_at, now - STABLE_LAG))]


def _watch_for_next_load(state: State, looks_empty: bool) -> State:
    """Notice other goods that come after a sale, before the platter has been seen empty."""
    if state.platter is Platter.UNKNOWN and state.steady and not looks_empty:
        return _end_receipt(state)
    goods = state.goods
    if state.platter is not Platter.SOLD or goods is None or goods.was_replaced:
        return state
    grams = state.grams
    sold_grams = goods.settled_grams
    if not state.steady or grams is None:
        is_under_half = bool(sold_grams and grams is not None and grams < sold_grams / 2)
        return _with_goods(state, was_lifted=True) if looks_empty or is_under_half else state
    if not goods.was_lifted:
        if sold_grams is None:  # pieces were sold before the weight settled
            return _with_goods(state, settled_grams=grams)
        if abs(grams - sold_grams) <= EMPTY_GRAMS:
            return state
    state = _with_goods(state, was_replaced=True)
    return _end_receipt(replace(state, load_seq=state.load_seq + 1))


# --- The camera ---

MIN_FAMILY_PROBABILITY = 0.9  # that the goods are of one family, such as apples, for the shopper to be asked
MIN_VARIETY_SHARE = 0.05  # of the likeliest variety's probability, for another's price to count
MIN_PRICE_RATIO = Decimal("1.5")  # of what the camera sees to what the shopper chose
MIN_PRODUCE_PROBABILITY = 0.5  # for a tare to be suspect when the camera is unsure of the product
PRODUCE_GUESSES = 8  # the best products, which count towards that probability even without a tile


def _on_recognised(state: State, event: ev.Recognised) -> State:
    goods = state.goods
    if goods is None or event.load_seq != state.load_seq:
        return state
    recognition = event.recognition
    is_unsold_at_rest = event.settled and state.platter is Platter.LOADED
    if is_unsold_at_rest and not goods.mixed and _is_mixed(state, recognition):
        state = _with_goods(state, mixed=recognition)
    if not _is_result_usable(goods, event):
        return state
    state = _with_goods(
        state,
        recognition=recognition,
        tiles=_choose_tiles(state, goods, recognition),
        recognised_at_rest=event.settled or goods.recognised_at_rest,
    )
    return _suspect_weighed_container(state) if is_unsold_at_rest else state


def _is_result_usable(goods: Goods, event: ev.Recognised) -> bool:
    """Return whether to use this result. A frame taken early, or after the goods were touched, may show a hand."""
    recognition = event.recognition
    is_sure = recognition is not None and not recognition.unsure
    if goods.recognised_at_rest and not is_sure:
        return False
    if event.settled:
        return True
    # The first frame of a load has only the last shopper's to be compared with.
    is_still = recognition is not None and recognition.is_still and goods.early_requests > 1
    return not goods.tiles and (is_sure or is_still)


def _choose_tiles(state: State, goods: Goods, recognition: ev.RecognitionResult | None) -> ev.Tiles:
    """Return the tiles to suggest. A finger may be on its way, so the old tiles stay while they are of any use."""
    if recognition is None:
        return ()
    tiles = state.keep_offered(recognition.tiles)[:MAX_TILES]
    old_tiles = state.keep_offered(goods.tiles)
    if not goods.recognition:  # they are from before the weight changed, so only their first can vouch for them
        old_tiles = old_tiles[:1]
    return goods.tiles if tiles and _leads_to_best_guess(old_tiles, tiles[0]) else tiles


def _leads_to_best_guess(tiles: ev.Tiles, best_tile: tuple[str, ...]) -> bool:
    """Return whether the tiles hold the best guess. A product that is clear must not be far down a tile's list."""
    best_code = best_tile[0]
    if len(best_tile) == 1:
        return any(best_code == tile[0] for tile in tiles)
    return any(best_code in tile for tile in tiles)


def _is_mixed(state: State, recognition: ev.RecognitionResult | None) -> bool:
    """Return whether the camera sees a shopper's platter with two or more products that are on offer."""
    if recognition is None or state.packing:
        return False
    return sum(part.product in state.products for part in recognition.parts) > 1


def _on_mixed_accepted(state: State, load_seq: int) -> State:
    if state.goods and state.goods.mixed and load_seq == state.load_seq:
        return _with_goods(state, is_mixed_accepted=True)
    return state


def detect_cheaper_choice(state: State, chosen: Product, quote: Quote) -> ev.CheaperChoice | None:
    """Return the evidence if the chosen product is much cheaper than the family that the camera is sure of."""
    recognition = state.goods and state.goods.recognition
    if not recognition or recognition.unsure or chosen.code not in recognition.known:
        return None
    varieties = _find_other_family(state, recognition, chosen)
    # The limit is relative, since among two dozen varieties none may be likely by itself.
    min_probability = MIN_VARIETY_SHARE * max(varieties.values(), default=0)
    likely = [
        state.products[code]
        for code, probability in varieties.items()
        if probability >= min_probability and code in state.products
    ]
    quotes = [state.quote(product, count=1) for product in likely]
    lowest_total = min((other.total for other in quotes if isinstance(other, Quote)), default=None)
    if lowest_total is None or lowest_total < quote.total * MIN_PRICE_RATIO:
        return None
    return ev.CheaperChoice(seen=likely[0], probability=sum(varieties.values()), at_stake=lowest_total - quote.total)


def _find_other_family(state: State, recognition: ev.RecognitionResult, chosen: Product) -> dict[str, float]:
    """Return each variety's probability in the family that the camera is sure of, unless the choice belongs to it."""
    by_family: dict[str, dict[str, float]] = defaultdict(dict)
    for code, probability in recognition.visual_ranking:
        by_family[state.family_of(code)][code] = probability
    chosen_family = state.family_of(chosen.code)
    for family, varieties in by_family.items():
        if family != chosen_family and sum(varieties.values()) >= MIN_FAMILY_PROBABILITY:
            return varieties
    return {}


def _detect_produce(recognition: ev.RecognitionResult | None) -> ev.SuspectTare | None:
    """Return the evidence if the camera sees produce in what should be an empty container."""
    if not (recognition and recognition.ranking):
        return None
    # Among many varieties the camera may be unsure which it is, and still sure that it is one of them.
    # The rest of a long ranking does not count, as hundreds of faint guesses add up for an empty container too.
    guesses = {code for code, _probability in recognition.ranking[:PRODUCE_GUESSES]}.union(*recognition.tiles)
    total = sum(probability for code, probability in recognition.ranking if code in guesses)
    if not recognition.unsure or total >= MIN_PRODUCE_PROBABILITY:
        best_code, _probability = recognition.ranking[0]
        return ev.SuspectTare(seen=best_code, probability=total)
    return None


# --- Bags and containers ---

VOIDED_TARE_TTL = 60.0  # for goods to be put back after a void
VOIDED_TARE_TOLERANCE_GRAMS = 5
MAX_SUSPECT_STICKERS = 20  # that are remembered beside the newest


def _on_bag_toggled(state: State) -> State:
    goods = state.tareable_goods
    if goods is None or goods.container_grams:  # that tare would be lost, as a filled container cannot be weighed again
        return state
    return _with_goods(state, in_bag=not goods.in_bag)


def _on_container_weighed(state: State, event: ev.ContainerWeighed, now: float) -> StepResult:
    goods = state.tareable_goods
    if goods is None:
        return state, []
    if event.weight != state.weight or not state.steady:
        return _with_notice(state, Notice.LOAD_CHANGED, now), []
    grams = state.rules.grams(event.weight) - state.residue_grams
    if grams > state.rules.heaviest_container_grams:
        return _with_notice(state, Notice.CONTAINER_TOO_HEAVY, now), []
    goods = replace(
        goods,
        container_grams=grams,
        is_container_keyed=False,
        in_bag=False,
        question=None,
        suspect_tare=_detect_produce(goods.recognition) or goods.suspect_tare,
        is_tare_confirmed=goods.is_tare_confirmed and grams == goods.container_grams,
        sticker_language=event.sticker_language,
    )
    state = replace(state, goods=goods, notice=None)
    if goods.needs_tare_confirmation:
        return state, []
    return _accept_container(state, goods)


def _on_container_confirmed(state: State, load_seq: int) -> StepResult:
    goods = state.tareable_goods
    if goods is None or not goods.needs_tare_confirmation or load_seq != state.load_seq:
        return state, []
    return _accept_container(_with_goods(state, is_tare_confirmed=True), goods)


def _accept_container(state: State, goods: Goods) -> StepResult:
    """Let the shopper fill a weighed container, and print its sticker if one is wanted."""
    if state.is_container_empty:
        state = _with_goods(state, tiles=())
    state = _with_goods(state, sticker_language=None)
    grams = goods.container_grams
    if grams is None or goods.sticker_language is None or goods.stickered_grams == grams:
        return state, []
    state = _remember_suspect_sticker(replace(state, is_printing_sticker=True))
    return state, [ev.PrintSticker(grams, goods.sticker_language)]


def _on_container_keyed(state: State, number: str | None) -> State:
    if state.tareable_goods is None:
        return state
    weight = sticker_weight(state.rules, number or "")
    grams = state.rules.grams(weight) if weight else None
    return _with_goods(
        state,
        container_grams=grams,
        is_container_keyed=True,
        in_bag=False,
        sticker_language=None,
        suspect_tare=state.suspect_stickers.get(grams) if grams else None,
        is_tare_confirmed=True,
    )


def _suspect_weighed_container(state: State) -> State:
    """Mark a container's tare as suspect if it was weighed before the camera had answered, and now shows produce."""
    goods = state.goods
    if goods is None or goods.suspect_tare or not state.is_container_empty:
        return state
    suspect_tare = _detect_produce(goods.recognition)
    if suspect_tare is None:
        return state
    state = _with_goods(state, suspect_tare=suspect_tare, is_tare_confirmed=False)
    if goods.stickered_grams or state.is_printing_sticker:
        state = _remember_suspect_sticker(state)
    return state


def _suspect_scale_tare(state: State) -> ev.SuspectTare | None:
    """Return the evidence if the scale's own tare key was pressed under produce. The reading must be steady."""
    if not state.is_net:
        return None
    goods = state.goods
    if goods and goods.was_gross and state.platter is Platter.LOADED:  # the tare key was pressed under these goods
        return _detect_produce(goods.recognition)
    return state.suspect_scale_tare


def _remember_suspect_sticker(state: State) -> State:
    """Remember the tare of a suspect container, so that a sale with its sticker's number is flagged too."""
    goods = state.goods
    if not (goods and goods.suspect_tare and goods.container_grams):
        return state
    stickers = dict(list(state.suspect_stickers.items())[-MAX_SUSPECT_STICKERS:])
    stickers[goods.container_grams] = goods.suspect_tare
    return replace(state, suspect_stickers=stickers)


def _restore_voided_tare(state: State, grams: Decimal, now: float) -> State:
    """Give goods that are put back after a void their tare again. Only the next load to settle can have it."""
    voided = state.voided_tare
    if voided is None:
        return state
    state = replace(state, voided_tare=None)
    is_same_weight = abs(grams - state.residue_grams - voided.gross_grams) <= VOIDED_TARE_TOLERANCE_GRAMS
    if not is_same_weight or now - voided.since >= VOIDED_TARE_TTL:
        return state
    return _with_goods(
        state,
        container_grams=voided.tare_grams,
        is_container_keyed=True,
        suspect_tare=voided.suspect_tare,
        is_tare_confirmed=True,
    )


def _drop_tare_if_container_lifted(state: State, now: float) -> State:
    """Check a moving weight, since other goods may take the container's place in one movement."""
    tare = state.goods and state.goods.container_grams
    if tare and state.grams is not None and state.grams - state.residue_grams < tare / 2:
        return _drop_container_tare(state, now)
    return state


def _drop_tare_if_container_swapped(state: State, grams: Decimal, now: float) -> State:
    """Check a steady weight: what is lighter than the container that was weighed here cannot be that container."""
    goods = state.goods
    if goods is None or goods.is_container_keyed:
        return state
    if grams - state.residue_grams < (goods.container_grams or 0) - EMPTY_GRAMS:
        return _drop_container_tare(state, now)
    return state


def _drop_container_tare(state: State, now: float) -> State:
    """Remove the container's tare. The shopper is told, unless a label or a sticker has been printed for it."""
    goods = state.goods
    if goods is None or not goods.container_grams:
        return state
    state = _with_goods(state, container_grams=None, suspect_tare=None)
    if goods.sold_in_seq is not None or goods.stickered_grams:
        return state
    return _with_notice(state, Notice.TARE_REMOVED, now)


# --- Taps ---


def _on_tap(state: State, tap: ev.Tapped, now: float) -> StepResult:
    """Begin a sale if the tapped tile is still true: the same load, the same price and the same total."""
    offer = tap.offer
    if state.is_busy or offer.sale_seq != state.sale_seq:  # the second half of a double tap
        return state, []
    state = replace(state, pending_tap=None)
    if offer.load_seq != state.load_seq:
        return _with_notice(state, Notice.LOAD_CHANGED, now), []
    product = state.products.get(offer.product.code)
    if product is None:
        return _with_notice(state, Notice.OFF_SALE, now), []
    if not product.has_same_terms(offer.product):
        return _with_notice(state, Notice.PRICE_CHANGED, now), []
    goods = state.goods
    if goods and goods.needs_tare_confirmation:
        return state, []

    quote = state.quote(product, offer.count)
    if quote is Notice.NOT_SETTLED and goods:
        return _postpone_tap(state, goods, tap, now), []
    if isinstance(quote, Notice):
        return _with_notice(state, quote, now), []
    if offer.quote is not None and offer.quote != quote:  # the tile showed other figures
        return _with_notice(state, Notice.LOAD_CHANGED, now), []

    sale = ev.Sale(sale_seq=state.sale_seq, product=product, quote=quote, language=tap.language)
    if goods and state.platter is Platter.LOADED:
        return _sell_goods_or_ask(state, goods, offer, sale, now)
    return _begin_sale(state, sale, now)  # pieces, which need not lie on the platter


def _postpone_tap(state: State, goods: Goods, tap: ev.Tapped, now: float) -> State:
    """Keep a tap until the weight has settled."""
    grams = goods.settled_grams if state.grams is None else state.grams
    if grams is None:  # without a weight to compare, a swap of the goods would go unseen
        return _with_notice(state, Notice.NOT_SETTLED, now)
    return replace(state, pending_tap=PendingTap(tap, since=now, grams=grams), notice=None)


def _resume_pending_tap(state: State, grams: Decimal, now: float) -> StepResult:
    """Carry out a tap that waited for this steady weight, unless the goods have changed meanwhile."""
    pending = state.pending_tap
    if pending is None:
        return state, []
    state = replace(state, pending_tap=None)
    # The platter swings about the true weight, so the weight at the tap is only near it.
    if abs(grams - pending.grams) > max(EMPTY_GRAMS, grams / 10):
        return _with_notice(state, Notice.LOAD_CHANGED, now), []
    return _on_tap(state, pending.tap, now)


def _sell_goods_or_ask(state: State, goods: Goods, offer: ev.Offer, sale: ev.Sale, now: float) -> StepResult:
    """Ask the shopper first if the camera disagrees with the choice. Otherwise sell, with what the camera saw."""
    if goods.question and not offer.is_answer:  # the second half of a double tap
        return state, []
    mixed = _mixed_evidence(state, goods, sale.product)
    if mixed and not goods.is_mixed_accepted:
        return _with_goods(replace(state, notice=None), mixed=mixed), []
    cheaper_choice = detect_cheaper_choice(state, sale.product, sale.quote)
    if cheaper_choice and not goods.was_asked:
        question = ChoiceQuestion(chosen=sale.product.code, count=offer.count, seen=cheaper_choice.seen.code)
        return _with_goods(replace(state, notice=None), question=question, was_asked=True), []

    recognition = goods.recognition
    if recognition and not goods.recognised_at_rest:
        recognition = replace(recognition, photo=None)  # it may show other goods, or a hand
    suspect_tare = None
    if sale.quote.net is not None:
        suspect_tare = state.suspect_scale_tare if state.is_net else goods.suspect_tare
    sale = replace(
        sale,
        tiles=state.keep_offered(goods.tiles),
        recognition=recognition,
        seconds=now - goods.placed_at,
        cheaper_choice=cheaper_choice,
        mixed=mixed.parts if mixed else (),
        suspect_tare=suspect_tare,
    )
    return _begin_sale(state, sale, now)


def _mixed_evidence(state: State, goods: Goods, chosen: Product) -> ev.RecognitionResult | None:
    """Return the camera's result that shows several kinds of goods, unless the chosen product is itself a mixture."""
    if len(chosen.ingredients) > 1:
        return None
    if goods.mixed:
        return goods.mixed
    # The tap may have come before the result for the goods at rest.
    return goods.recognition if _is_mixed(state, goods.recognition) else None


def _begin_sale(state: State, sale: ev.Sale, now: float) -> StepResult:
    """Hand a sale to the checkout. Goods on the platter count as sold from now, even if the sale is of pieces."""
    if state.platter is Platter.LOADED:
        state = _with_goods(state, sold_in_seq=sale.sale_seq, question=None, was_lifted=False)
        state = replace(state, is_scale_tare_spent=state.is_net)
        state = _transition(state, PlatterChange.SOLD, now)
    state = replace(
        state, sale_seq=state.sale_seq + 1, sale_in_progress=sale, receipt=None, has_next_load=False, notice=None
    )
    return state, [ev.Sell(sale)]


def _on_void_requested(state: State, sale_id: str, now: float) -> StepResult:
    receipt = state.receipt
    if receipt is None or receipt.sale_id != sale_id or not state.can_void(now):
        return state, []
    return replace(state, void_in_progress=receipt.sale), [ev.Void(sale_id)]


# --- Pre-packing: staff hold one product, and each load that comes to rest gets one label ---

PACK_DELAY = 0.6  # a hand that sets a tray down may be steady for a moment


def _pack_if_at_rest(state: State, now: float) -> StepResult:
    goods = state.goods
    if goods is None or state.packing is None or state.packing.relabelling:
        return state, []
    if goods.sold_in_seq is not None:  # not after a failure or a void either: nothing is resent by itself
        return state, []
    if goods.steady_since is None or now - goods.steady_since < PACK_DELAY:
        return state, []
    return _sell_pack(state, ev.Pack(), now)


def _on_relabel_requested(state: State, event: ev.RelabelRequested, now: float) -> StepResult:
    if event.load_seq != state.load_seq:
        return _with_notice(state, Notice.LOAD_CHANGED, now), []
    return _sell_pack(state, event.pack, now)


def _sell_pack(state: State, pack: ev.Pack, now: float) -> StepResult:
    packing = state.packing
    if packing is None or state.platter is not Platter.LOADED or state.is_busy:
        return state, []
    if packing.code not in state.products:
        return _with_notice(state, Notice.OFF_SALE, now), []
    tray_grams = packing.tray_grams if pack.tray_grams is None else pack.tray_grams
    product = as_packed(state.products[packing.code], tray_grams, packing.marked_down)
    state = _with_goods(state, in_bag=False, container_grams=None, suspect_tare=None)  # the tray is the only tare
    quote = state.quote(product, count=1)
    if isinstance(quote, Notice):
        return _with_notice(state, quote, now), []
    return _begin_sale(state, ev.Sale(sale_seq=state.sale_seq, product=product, quote=quote, pack=pack), now)


# --- The checkout's answers ---


def _on_sale_outdated(state: State, product: Product | None, now: float) -> State:
    """Take the product as the store has it now, and ask the shopper to look again."""
    sale = state.sale_in_progress
    if sale is None:
        return state
    products = {code: other for code, other in state.products.items() if code != sale.product.code}
    notice = Notice.OFF_SALE
    if product and product.is_offered:
        products[product.code] = product
        notice = Notice.PRICE_CHANGED
    return _cancel_sale(_with_products(state, products), notice, now)


def _on_sale_finished(state: State, event: ev.SaleFinished, now: float) -> StepResult:
    if event.result is PrintResult.FAILED:
        return _cancel_sale(state, Notice.PRINT_FAILED, now), []
    sale = state.sale_in_progress
    state = replace(state, sale_in_progress=None)
    is_unknown = event.result is PrintResult.UNKNOWN
    # No receipt if the next load already needs the screen, or if a shopper could void staff's last pack with it.
    if sale and not state.has_next_load and (state.packing or not sale.pack):
        state = replace(state, receipt=Receipt(sale_id=event.sale_id, sale=sale, result=event.result, since=now))
    elif is_unknown:
        state = _with_notice(state, Notice.PRINT_UNKNOWN, now)
    return state, [] if is_unknown else [ev.Chime()]


def _on_void_finished(state: State, recorded: bool, now: float) -> State:
    sale = state.void_in_progress
    state = replace(state, void_in_progress=None)
    if not recorded:
        return _with_notice(state, Notice.NOT_VOIDED, now)
    if sale and state.goods is None:
        state = _remember_voided_tare(state, sale, now)
    state = _with_goods(replace(state, receipt=None), was_voided=True)
    return _with_notice(_free_goods(state, sale, now), Notice.VOIDED, now)


def _remember_voided_tare(state: State, sale: ev.Sale, now: float) -> State:
    quote = sale.quote
    if not (quote.net and quote.tare and quote.tare_source is TareSource.SHOPPER):
        return state
    tare_grams = state.rules.grams(quote.tare - (quote.residue or 0))
    gross_grams = state.rules.grams(quote.net) + tare_grams
    voided = VoidedTare(gross_grams=gross_grams, tare_grams=tare_grams, suspect_tare=sale.suspect_tare, since=now)
    return replace(state, voided_tare=voided)


def _on_sticker_finished(state: State, result: PrintResult, now: float) -> StepResult:
    state = replace(state, is_printing_sticker=False)
    if result in (PrintResult.FAILED, PrintResult.UNKNOWN):
        return _with_notice(state, Notice.PRINT_FAILED, now), []
    if state.goods:
        state = _with_goods(state, stickered_grams=state.goods.container_grams)
    return state, [ev.Chime()]


def _cancel_sale(state: State, notice: Notice, now: float) -> State:
    """End the sale in progress, which gave no label, and tell the shopper why."""
    state = _free_goods(state, state.sale_in_progress, now)
    return _with_notice(replace(state, sale_in_progress=None), notice, now)


def _free_goods(state: State, sale: ev.Sale | None, now: float) -> State:
    """Let the goods have another label, but only if this very sale took them and they still lie there."""
    goods = state.goods
    if sale and goods and goods.sold_in_seq == sale.sale_seq and not (goods.was_lifted or goods.was_replaced):
        return _transition(state, PlatterChange.FREED, now)
    return state
