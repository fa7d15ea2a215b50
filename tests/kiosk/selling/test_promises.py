"""The property test: random readings, taps, edits, faults and delays, judged by a referee.

The machine is played alone for many events, and then with a real store, checkout and clock for fewer.
"""

import random
from dataclasses import replace
from datetime import time, timedelta
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag, Reading
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.runtime.checkout import Checkout
from kiosk.selling import events as ev
from kiosk.selling.machine import step
from kiosk.selling.markdowns import Markdown
from kiosk.selling.state import Platter, State
from kiosk.selling.units import Per
from kiosk.selling.view import view_of
from kiosk.staff.products import change_product
from kiosk.storage.catalog import edit_markdowns
from testkit.pc_clock import simulated_pc_clock
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, PRODUCTS, RULES, TOMATO, product, with_settings
from testkit.sales import ledger_rows
from tests.kiosk.selling.referee import STICKER_NUMBER, GroundTruth, Referee

CATALOG = (*PRODUCTS, product("5", "Ginger", "1.96", "100g"), product("6", "Shoots", "15.80", "500g"))
# Weights about each threshold: zero, residue, the minimum, a tare, the same load and the capacity.
GRAMS = [-200, -4, 0, 0, 0, 0, 6, 10, 12, 26, 38, 40, 120, 158, 500, 502, 540, 1236, 15_000, 15_002]
NEVER_SOLD_OUT = (APPLE.code, CARROT.code)
MIXED_PARTS = tuple(ev.PlatterPart(code, 0.9, (0, 0, 1, 1)) for code in NEVER_SOLD_OUT)
HALF_PRICE_HOURS = {BANANA.code: range(6, 18), AVOCADO.code: range(12, 23), TOMATO.code: range(9, 21)}
CLOCK_ERRORS = [timedelta(days=days) for days in (0, 0, -2000, 365, 3650)]
# The seconds between two events, and how often each gap is drawn. The last two outlast a reading.
GAP_WEIGHTS = {0.001: 40, 0.1: 40, 0.45: 19, 1.01: 0.7, 4: 0.3}


class FakeBackend:
    """Stands in for the store and the checkout. It checks nothing, so the machine alone must stop a stale tile."""

    def __init__(self, truth, rng):
        self.truth = truth
        self.rng = rng
        self.order_count = 0

    def edit_product(self, code, starts=None, **values):
        """Do nothing, as the catalog is made from the truth."""

    def set_clock(self, error=None):
        """Do nothing, as there is no clock."""

    def catalog_event(self, has_changed):
        """Return the new catalog at once after every change, and otherwise None."""
        if not has_changed:
            return None
        products = []
        for code, listed in self.truth.products.items():
            price = self.truth.price(code)
            usual_price = self.truth.usual_price(code)
            if price == usual_price:
                usual_price = None
            products.append(replace(listed, price=price, usual_price=usual_price, sold_out=code in self.truth.sold_out))
        return ev.CatalogChanged(tuple(products))

    def fulfil(self, order):
        """Return a random answer to an order."""
        self.order_count += 1
        if isinstance(order, ev.Void):
            return ev.VoidFinished(recorded=self.rng.random() < 0.8)
        if self.rng.random() < 0.07:
            status = self.rng.choice(list(PrinterStatus))
            return ev.SaleNotRecorded() if status is PrinterStatus.READY else ev.SaleRefused(status)
        return ev.SaleFinished(str(self.order_count), self.rng.choice(list(PrintResult)))


class RandomPrinter:
    """A printer that is sometimes out of paper, and gives a random result. It notes the true time of each label."""

    def __init__(self, truth, rng):
        self.truth = truth
        self.rng = rng
        self.label_times = []

    def status(self):
        return PrinterStatus.READY if self.rng.random() < 0.95 else PrinterStatus.PAPER_OUT

    def print(self, label, name):
        self.label_times.append(self.truth.time)
        return self.rng.choice(list(PrintResult))


class RealBackend:
    """A real store and checkout. The machine hears of changes late, and the PC's clock is often wrong."""

    def __init__(self, truth, rng, store, pc_clock):
        self.truth = truth
        self.rng = rng
        self.store = store
        self.pc_clock = pc_clock
        self.clock_error = timedelta()
        self.posted = []
        self.printer = RandomPrinter(truth, rng)
        self.watcher = CatalogWatcher(store, self.posted.append)
        self.checkout = Checkout(store, self.printer, self.posted.append)
        markdowns = [
            Markdown(code, time(hours.start), time(hours.stop), product=code, percent=50)
            for code, hours in HALF_PRICE_HOURS.items()
        ]
        edit_markdowns(store, "test", markdowns)

    def edit_product(self, code, starts=None, **values):
        change_product(self.store, code, "test", starts, **values)

    def set_clock(self, error=None):
        """Let the PC's clock catch up with the true time, and then step it to a new error if one is given."""
        self.pc_clock.wait_until(self.truth.time + self.clock_error)
        if error is not None:
            self.pc_clock.step(error - self.clock_error)
            self.clock_error = error
        assert self.store.now() == self.truth.time

    def catalog_event(self, has_changed):
        """Return the new catalog only now and then, however often it changes."""
        if self.rng.random() < 0.005:
            self.watcher.refresh()
        return self.posted.pop() if self.posted else None

    def fulfil(self, order):
        self.checkout.fulfil(order)
        return self.posted.pop()


def make_random_change(rng, truth, backend):
    """Set a price for now or later, switch a product's sold-out state, let hours pass, or step the PC's clock."""
    code = rng.choice(CATALOG).code
    roll = rng.random()
    max_cents = 99_999 if rng.random() < 0.1 else 999
    amount = Decimal(rng.randint(1, max_cents)) / 100
    if roll < 0.45:
        starts = truth.time + timedelta(minutes=rng.randint(1, 400)) if roll < 0.15 else None
        truth.prices[code].append((starts or truth.time, amount))
        backend.edit_product(code, starts, price=amount)
    elif roll < 0.6 and code not in NEVER_SOLD_OUT:
        truth.sold_out ^= {code}
        backend.edit_product(code, sold_out=code in truth.sold_out)
    elif roll < 0.85:
        truth.time += timedelta(hours=rng.uniform(0, 3))
        backend.set_clock()
    else:
        backend.set_clock(rng.choice(CLOCK_ERRORS))


def random_reading(rng):
    if rng.random() < 0.1:
        flag = rng.choice([Flag.MOTION, Flag.OVER_CAPACITY, Flag.UNDER_ZERO, Flag.WRONG_FORMAT])
        stable = False if flag is Flag.MOTION else rng.choice([True, None])
        return Reading(None, None, stable, frozenset({flag}))
    flags = frozenset({Flag.NET} if rng.random() < 0.1 else ())
    unit = "lb" if rng.random() < 0.03 else "kg"
    return Reading(Decimal(rng.choice(GRAMS)).scaleb(-3), unit, rng.random() < 0.7, flags)


def random_event(rng, referee, views):
    """Return an event from the scale, the printer, the camera, a shopper or staff."""
    view = views[-1] if rng.random() < 0.8 else rng.choice(views[-20:])  # the screen may lag
    chosen = rng.choice(CATALOG)
    packing = referee.packing
    last = referee.reading or random_reading(rng)
    last_at_rest = last if last.weight is None else replace(last, stable=True)
    new_packing = ev.Packing(chosen.code, Decimal(12), relabelling=rng.random() < 0.3, marked_down=rng.random() < 0.5)
    recognition = ev.RecognitionResult(((chosen.code, 1),))
    weighted_events = [
        (20, ev.Weighed(random_reading(rng))),
        (60 if packing else 25, ev.Weighed(last_at_rest)),
        (3, ev.Tick()),
        (0.5, ev.ScaleLost()),
        (3, ev.BagToggled()),
        (1, ev.ContainerKeyed(rng.choice([STICKER_NUMBER, "01237", None]))),
        (1, ev.ContainerWeighed(view.weight or Decimal(1))),
        (2, ev.ContainerConfirmed(view.load_seq)),
        (1, ev.ZeroRequested()),
        (0.5, ev.PrinterReported(rng.choice(list(PrinterStatus)))),
        (5, ev.PrinterReported(PrinterStatus.READY)),
        (3, ev.Recognised(view.load_seq, rng.random() < 0.5, recognition)),
        (2, ev.Recognised(view.load_seq, True, replace(recognition, parts=MIXED_PARTS))),
        (30 if view.mixed else 1, ev.MixedAccepted(view.load_seq)),
        (8, ev.VoidRequested(rng.choice([*referee.sales, "none"][-3:]))),
        (2, ev.PackingChanged(None)) if packing else (0.4, ev.PackingChanged(new_packing)),
    ]
    if packing and packing.relabelling:
        pack = ev.Pack(replaces=f"old {rng.random()}", tray_grams=Decimal(8))
        weighted_events.append((20, ev.RelabelRequested(view.load_seq, pack)))
    elif not packing and chosen.code in view.products:
        count = rng.randint(0, 4) if chosen.per is Per.EACH else None
        weighted_events.append((20, ev.Tapped(view.offer(chosen.code, count), "en")))
    weights, events = zip(*weighted_events, strict=True)
    return rng.choices(events, weights)[0]


def check_legal_combination(state):
    """Assert the combinations that the state machine's docstring calls legal."""
    assert (state.goods is not None) == (state.platter in (Platter.LOADED, Platter.SOLD))
    assert state.reading or state.platter is Platter.UNKNOWN
    if state.pending_tap or (state.goods and state.goods.question):
        assert state.platter is Platter.LOADED
    orders = [state.sale_in_progress, state.void_in_progress, state.is_printing_sticker]
    assert len([order for order in orders if order]) <= 1
    assert not (state.receipt and state.sale_in_progress)


def play(rng, truth, backend, event_count):
    """Feed random events to the machine under the referee's eyes, and return the tally of what happened."""
    referee = Referee(truth)
    state = State(RULES, can_zero=True)
    now = 0.0
    views = [view_of(state, now)]
    answer = None  # the checkout's, which arrives some events later
    for number in range(event_count):
        now += rng.choices(list(GAP_WEIGHTS), list(GAP_WEIGHTS.values()))[0]
        has_changed = number == 0 or rng.random() < 0.03
        if has_changed:
            make_random_change(rng, truth, backend)
        event = backend.catalog_event(has_changed)
        if event is None and answer and rng.random() < 0.35:
            event = answer
            answer = None
        elif event is None:
            event = random_event(rng, referee, views)

        referee.record_event(event, views[-1], now)
        state, effects = step(state, event, now)
        for effect in effects:
            referee.check_effect(effect, event, now)
            if isinstance(effect, ev.Sell | ev.Void):
                answer = backend.fulfil(effect)
                if isinstance(answer, ev.SaleFinished):
                    referee.check_recorded_price(effect.sale)
        check_legal_combination(state)
        views.append(view_of(state, now))
        assert views[-1].weight is None or views[-1].weight == referee.reading.weight
    return referee.tally


def play_the_machine_alone(seed, event_count):
    rng = random.Random(seed)
    truth = GroundTruth(CATALOG, HALF_PRICE_HOURS)
    return play(rng, truth, FakeBackend(truth, rng), event_count)


@settings(max_examples=100, deadline=None)
@given(seed=st.integers())
def test_no_promise_breaks(seed):
    play_the_machine_alone(seed, 600)


def test_the_random_shoppers_reach_every_kind_of_sale():
    tally = play_the_machine_alone(0, 40_000)
    assert tally["orders"] > tally["weighed"] > 300
    residues = "with residue", "with what a load left", "with a light first piece"
    for kind in "waited", "voids", "swaps", "packs", "relabelled", "mixed", "marked down", *residues:
        assert tally[kind] > 3, (kind, tally)


def test_every_recorded_sale_has_the_price_and_the_time_of_its_tap(make_store):
    rng = random.Random(0)
    truth = GroundTruth(CATALOG, HALF_PRICE_HOURS)
    with simulated_pc_clock(truth.time) as pc_clock:
        store = make_store(products=CATALOG, edit=with_settings(store={"time_zone": "UTC"}))
        backend = RealBackend(truth, rng, store, pc_clock)
        tally = play(rng, truth, backend, 12_000)
    assert [row.time for row in ledger_rows(store) if row.kind == "sale"] == backend.printer.label_times
    assert tally["recorded"] > 100
    assert tally["outdated"] > 10
