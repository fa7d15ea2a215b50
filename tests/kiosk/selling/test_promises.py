"""Random readings, taps, edits, faults and delays, judged by a referee.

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
from kiosk.office.products import ProductDesk
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.runtime.checkout import Checkout
from kiosk.selling import events as ev
from kiosk.selling.machine import step
from kiosk.selling.markdowns import Markdown
from kiosk.selling.state import State
from kiosk.selling.view import view_of
from kiosk.storage.catalog import edit_markdowns
from testkit.pc_clock import simulated_pc_clock
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, PRODUCTS, RULES, TOMATO, product, with_settings
from testkit.sales import ledger_rows
from tests.kiosk.selling.referee import Referee, Shelf

CATALOG = (*PRODUCTS, product("5", "Ginger", "1.96", "100g"), product("6", "Shoots", "15.80", "500g"))
GRAMS = [-200, -4, 0, 0, 0, 0, 6, 10, 12, 26, 38, 40, 120, 158, 500, 502, 540, 1236, 15_000, 15_002]
NEVER_SOLD_OUT = APPLE, CARROT
MIXED = tuple(ev.PlatterPart(chosen.code, 0.9, (0, 0, 1, 1)) for chosen in NEVER_SOLD_OUT)
HALF_PRICE_HOURS = {BANANA.code: range(6, 18), AVOCADO.code: range(12, 23), TOMATO.code: range(9, 21)}
CLOCK_ERRORS = [timedelta(days=days) for days in (0, 0, -2000, 365, 3650)]


class IdealShop:
    """The machine hears of every change at once, so it alone must keep a stale tile from selling."""

    def __init__(self, shelf, chance):
        self.shelf, self.chance, self.orders = shelf, chance, 0

    def edit(self, code, starts=None, **values):
        pass

    def set_clock(self, error=None):
        pass

    def news(self, has_changed):
        if not has_changed:
            return []
        shelf, products = self.shelf, []
        for code, listed in shelf.products.items():
            price, usual = shelf.price(code), shelf.usual_price(code)
            usual = usual if price < usual else None
            products.append(replace(listed, price=price, usual_price=usual, sold_out=code in shelf.sold_out))
        return [ev.CatalogChanged(tuple(products))]

    def fulfil(self, order):
        self.orders += 1
        if isinstance(order, ev.Void):
            return ev.VoidFinished(self.chance.random() < 0.8)
        if self.chance.random() < 0.07:
            return ev.SaleRefused(self.chance.choice(list(PrinterStatus)))
        return ev.SaleFinished(str(self.orders), self.chance.choice(list(PrintResult)))


class RealShop:
    """The machine hears of changes late, and the PC's clock is often wrong."""

    def __init__(self, shelf, chance, store, pc_clock):
        self.shelf, self.chance, self.store, self.pc_clock = shelf, chance, store, pc_clock
        self.error, self.posted, self.label_times = timedelta(), [], []
        self.watch = CatalogWatcher(store, self.posted.append)
        self.checkout = Checkout(store, self, self.posted.append)
        markdowns = [
            Markdown(code, time(hours.start), time(hours.stop), None, code, percent=50)
            for code, hours in HALF_PRICE_HOURS.items()
        ]
        edit_markdowns(store, "test", markdowns)

    def edit(self, code, starts=None, **values):
        ProductDesk(self.store, lambda: "test").change(code, starts, **values)

    def set_clock(self, error=None):
        self.pc_clock.wait_until(self.shelf.time + self.error)
        if error is not None:
            self.pc_clock.step(error - self.error)
            self.error = error
        assert self.store.now() == self.shelf.time

    def news(self, has_changed):
        if self.chance.random() < 0.005:
            self.watch.refresh()
        return [self.posted.pop()] if self.posted else []

    def fulfil(self, order):
        self.checkout.fulfil(order)
        return self.posted.pop()

    def status(self):
        return PrinterStatus.READY if self.chance.random() < 0.95 else PrinterStatus.PAPER_OUT

    def print(self, label, name):
        self.label_times.append(self.shelf.time)
        return self.chance.choice(list(PrintResult))


def change_the_shop(chance, shelf, shop):
    code, what = chance.choice(CATALOG).code, chance.random()
    amount = Decimal(chance.randint(1, 99_999 if chance.random() < 0.1 else 999)) / 100
    if what < 0.45:
        starts = shelf.time + timedelta(minutes=chance.randint(1, 400)) if what < 0.15 else None
        shelf.prices[code].append((starts or shelf.time, amount))
        shop.edit(code, starts, price=amount)
    elif what < 0.6 and code not in (chosen.code for chosen in NEVER_SOLD_OUT):
        shelf.sold_out ^= {code}
        shop.edit(code, sold_out=code in shelf.sold_out)
    elif what < 0.85:
        shelf.time += timedelta(hours=chance.uniform(0, 3))
        shop.set_clock()
    else:
        shop.set_clock(chance.choice(CLOCK_ERRORS))


def random_reading(chance):
    if chance.random() < 0.1:
        flag = chance.choice([Flag.MOTION, Flag.OVER_CAPACITY, Flag.UNDER_ZERO, Flag.WRONG_FORMAT])
        return Reading(None, None, False if flag is Flag.MOTION else chance.choice([True, None]), frozenset({flag}))
    flags = frozenset({Flag.NET} if chance.random() < 0.1 else ())
    unit = "lb" if chance.random() < 0.03 else "kg"
    return Reading(Decimal(chance.choice(GRAMS)).scaleb(-3), unit, chance.random() < 0.7, flags)


def random_event(chance, referee, views):
    view = views[-1] if chance.random() < 0.8 else chance.choice(views[-20:])  # the screen may lag
    chosen, packing = chance.choice(CATALOG), referee.packing
    last = referee.reading or random_reading(chance)
    new_packing = ev.Packing(chosen.code, Decimal(12), chance.random() < 0.3, chance.random() < 0.5)
    recognition = ev.RecognitionResult(((chosen.code, 1),), False, False, "")
    choices = [
        (20, ev.Weighed(random_reading(chance))),
        (60 if packing else 25, ev.Weighed(replace(last, stable=True) if last.weight is not None else last)),
        (3, ev.Tick()),
        (0.5, ev.ScaleLost()),
        (3, ev.BagToggled()),
        (1, ev.ContainerKeyed(chance.choice(["01236", "01237", None]))),
        (1, ev.ContainerWeighed(view.weight or Decimal(1))),
        (2, ev.ContainerConfirmed(view.load_seq)),
        (1, ev.ZeroRequested()),
        (0.5, ev.PrinterReported(chance.choice(list(PrinterStatus)))),
        (5, ev.PrinterReported(PrinterStatus.READY)),
        (3, ev.Recognised(view.load_seq, chance.random() < 0.5, recognition)),
        (2, ev.Recognised(view.load_seq, True, replace(recognition, parts=MIXED))),
        (30 if view.mixed else 1, ev.MixedAccepted(view.load_seq)),
        (8, ev.VoidRequested(chance.choice([*referee.sold, "none"][-3:]))),
        (2, ev.PackingChanged(None)) if packing else (0.4, ev.PackingChanged(new_packing)),
    ]
    if packing and packing.relabelling:
        choices.append((20, ev.RelabelRequested(view.load_seq, ev.Pack(f"old {chance.random()}", None, Decimal(8)))))
    elif not packing and chosen.code in view.products:
        count = chance.randint(0, 4) if chosen.per == "each" else None
        choices.append((20, ev.Tapped(view.offer(chosen.code, count), "en")))
    return chance.choices([event for _, event in choices], [weight for weight, _ in choices])[0]


def play(chance, shelf, shop, events):
    referee, now, answer = Referee(shelf), 0.0, None
    state = State(RULES, can_zero=True)
    views = [view_of(state, now)]
    for number in range(events):
        now += chance.choices([0.001, 0.1, 0.45, 1.01, 4], [40, 40, 19, 0.7, 0.3])[0]
        if has_changed := number == 0 or chance.random() < 0.03:
            change_the_shop(chance, shelf, shop)
        if news := shop.news(has_changed):
            (event,) = news
        elif answer and chance.random() < 0.35:
            event, answer = answer, None
        else:
            event = random_event(chance, referee, views)
        referee.hears(event, views[-1], now)
        state, effects = step(state, event, now)
        for effect in effects:
            referee.judges(effect, event, now)
            if isinstance(effect, ev.Sell | ev.Void):
                answer = shop.fulfil(effect)
                if isinstance(answer, ev.SaleFinished):
                    referee.judges_price(effect.sale)
        views.append(view_of(state, now))
        assert views[-1].weight is None or views[-1].weight == referee.reading.weight
    return referee.tally


def new_shelf():
    shelf = Shelf(CATALOG)
    shelf.half_price_hours = HALF_PRICE_HOURS
    return shelf


def play_the_machine(seed, events):
    chance, shelf = random.Random(seed), new_shelf()
    return play(chance, shelf, IdealShop(shelf, chance), events)


@settings(max_examples=100, deadline=None)
@given(seed=st.integers())
def test_no_promise_breaks(seed):
    play_the_machine(seed, 600)


def test_the_random_shoppers_reach_every_kind_of_sale():
    tally = play_the_machine(0, 40_000)
    assert tally["orders"] > tally["weighed"] > 300
    residues = "with residue", "with what a load left", "with a light first piece"
    for kind in "waited", "voids", "swaps", "packs", "relabelled", "mixed", "marked down", *residues:
        assert tally[kind] > 3, (kind, tally)


def test_every_recorded_sale_has_the_price_and_the_time_of_its_tap(make_store):
    chance, shelf = random.Random(0), new_shelf()
    with simulated_pc_clock(shelf.time) as pc_clock:
        store = make_store(products=CATALOG, edit=with_settings(store={"time_zone": "UTC"}))
        shop = RealShop(shelf, chance, store, pc_clock)
        tally = play(chance, shelf, shop, 12_000)
    assert [row.time for row in ledger_rows(store) if row.kind == "sale"] == shop.label_times
    assert tally["recorded"] > 100
    assert tally["outdated"] > 10
