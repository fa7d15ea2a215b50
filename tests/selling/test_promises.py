"""Random readings, taps, faults and delays, judged by a referee that keeps its own books."""

import random
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from math import floor

from hypothesis import given, settings
from hypothesis import strategies as st

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag, Reading
from kiosk.selling import events as ev
from kiosk.selling.machine import step
from kiosk.selling.state import State
from kiosk.selling.view import view_of
from tests.helpers import PRODUCTS, RULES, product

CATALOG = (*PRODUCTS, product("5", "Ginger", "1.96", "100g"), product("6", "Shoots", "15.80", "500g"))
GRAMS = [-200, -4, 0, 0, 0, 0, 6, 10, 12, 38, 40, 120, 158, 500, 502, 540, 1236, 15_000, 15_002]


class Referee:
    def __init__(self):
        self.reading, self.read_at = None, 0
        self.emptyings = 0
        self.seen_empty = False  # since the scale came on line
        self.labelled = {}  # live weighed sales, by the emptying that came before them
        self.printer = None
        self.in_hand = None
        self.last_tap = None
        self.sold = {}
        self.voided_tares = set()
        self.containers = set()  # offered since the platter was last empty
        self.tally = Counter()

    def hears(self, event, now):
        if isinstance(event, ev.ScaleLost) or now - self.read_at > 1:
            self.reading, self.seen_empty = None, False
        match event:
            case ev.Weighed(reading):
                self.reading, self.read_at = reading, now
                light = reading.unit == "kg" and reading.weight <= Decimal("0.010")
                if reading.stable and (light or Flag.UNDER_ZERO in reading.flags):
                    self.emptyings, self.seen_empty = self.emptyings + 1, True
                    self.containers.clear()
            case ev.ContainerKeyed("01236"):
                self.containers.add(123)
            case ev.ContainerWeighed(weight):
                self.containers.add(weight * 1000)
            case ev.PrinterReported(status):
                self.printer = status
            case ev.Tapped(offer):
                self.last_tap = (
                    (offer, now) if self.in_hand is None and offer.turn == self.tally["sales"] else self.last_tap
                )
            case ev.SaleRefused(status):
                self.printer = status
                self.frees(self.in_hand.sale)
            case ev.SaleFinished(sale_id, result):
                self.sold[sale_id] = self.in_hand.sale
                if result is PrintResult.FAILED:
                    self.frees(self.sold.pop(sale_id))
            case ev.VoidFinished(True):
                self.tally["voids"] += 1
                self.frees(voided := self.sold.pop(self.in_hand.sale_id))
                self.voided_tares.add((voided.quote.tare or 0) * 1000)
        if isinstance(event, ev.SaleRefused | ev.SaleFinished | ev.VoidFinished):
            self.in_hand = None

    def frees(self, sale):
        self.labelled = {load: each for load, each in self.labelled.items() if each is not sale}

    def judges(self, effect, event, now):
        if isinstance(effect, ev.ZeroScale):
            assert self.reading.stable
            assert (self.reading.weight or 0) <= Decimal("0.010")
        if isinstance(effect, ev.Sell | ev.Void):
            assert self.in_hand is None
            self.in_hand = effect
        if isinstance(effect, ev.Void):
            assert effect.sale_id in self.sold
        if isinstance(effect, ev.Sell):
            self.tally["waited"] += not isinstance(event, ev.Tapped)
            self.judges_sale(effect.sale, now)

    def judges_sale(self, sale, now):
        chosen, quote, reading = sale.product, sale.quote, self.reading
        (offer, tapped_at), self.last_tap = self.last_tap, None
        self.tally["sales"] += 1
        assert now - tapped_at <= 3
        assert (chosen, quote.count) == (offer.product, offer.count)
        assert offer.quote in (None, quote)
        assert reading is not None
        assert self.printer in (None, PrinterStatus.READY)

        if chosen.per == "each":
            quantity = Fraction(quote.count)
        else:
            self.tally["weighed"] += 1
            assert reading.stable
            assert reading.unit == "kg"
            assert reading.weight <= 15
            assert self.seen_empty
            assert self.emptyings not in self.labelled
            self.labelled[self.emptyings] = sale
            tares = (
                {0}
                if Flag.NET in reading.flags
                else {chosen.tare_grams, RULES.bag_grams, *self.containers, *self.voided_tares}
            )
            assert (quote.tare or 0) * 1000 in tares
            assert quote.net == reading.weight - (quote.tare or 0) >= Decimal("0.040")
            quantity = Fraction(quote.net) * {"kg": 1, "500g": 2, "100g": 10}[chosen.per]
        cents = floor(quantity * Fraction(chosen.price) * 100 + Fraction(1, 2))
        assert quote.total * 100 == cents > 0
        assert quote.barcode[:12] == f"23{int(chosen.code):05}{cents:05}"


def random_reading(chance):
    if chance.random() < 0.1:
        flag = chance.choice([Flag.MOTION, Flag.OVER_CAPACITY, Flag.UNDER_ZERO, Flag.WRONG_FORMAT])
        return Reading(None, None, False if flag is Flag.MOTION else chance.choice([True, None]), frozenset({flag}))
    flags = frozenset({Flag.NET} if chance.random() < 0.1 else ())
    unit = "lb" if chance.random() < 0.03 else "kg"
    return Reading(Decimal(chance.choice(GRAMS)).scaleb(-3), unit, chance.random() < 0.7, flags)


def random_event(chance, referee, views):
    view = views[-1] if chance.random() < 0.8 else chance.choice(views[-20:])  # the screen may lag
    chosen = replace(
        chance.choice(CATALOG), price=Decimal(chance.randint(1, 150_000 if chance.random() < 0.1 else 999)) / 100
    )
    last = referee.reading or random_reading(chance)
    choices = [
        (20, ev.Weighed(random_reading(chance))),
        (25, ev.Weighed(replace(last, stable=True) if last.weight is not None else last)),
        (20, ev.Tapped(view.offer(chosen, chance.randint(0, 4) if chosen.per == "each" else None), "en")),
        (3, ev.Tick()),
        (0.5, ev.ScaleLost()),
        (3, ev.BagToggled()),
        (1, ev.ContainerKeyed(chance.choice(["01236", "01237", None]))),
        (1, ev.ContainerWeighed(view.weight or Decimal(1))),
        (0.5, ev.PrinterReported(chance.choice(list(PrinterStatus)))),
        (5, ev.PrinterReported(PrinterStatus.READY)),
        (1, ev.CatalogChanged((chosen,))),
        (3, ev.Recognised(view.load, chance.random() < 0.5, ev.Sighting(((chosen.code, 1),), False, False, ""))),
        (8, ev.VoidAsked(chance.choice([*referee.sold, "none"][-3:]))),
    ]
    if isinstance(referee.in_hand, ev.Sell):
        finished = ev.SaleFinished(str(referee.tally["sales"]), chance.choice(list(PrintResult)))
        choices += [(40, finished), (3, ev.SaleRefused(chance.choice(list(PrinterStatus))))]
    elif referee.in_hand:
        choices.append((40, ev.VoidFinished(chance.random() < 0.8)))
    return chance.choices([event for _, event in choices], [weight for weight, _ in choices])[0]


def play(seed, events):
    chance, referee, now = random.Random(seed), Referee(), 0.0
    state = State(RULES, can_zero=True)
    views = [view_of(state, now)]
    for _ in range(events):
        now += chance.choices([0.001, 0.1, 0.45, 1.01, 4], [40, 40, 19, 0.7, 0.3])[0]
        event = random_event(chance, referee, views)
        referee.hears(event, now)
        state, effects = step(state, event, now)
        for effect in effects:
            referee.judges(effect, event, now)
        views.append(view_of(state, now))
        assert views[-1].weight is None or views[-1].weight == referee.reading.weight
    return referee.tally


@settings(max_examples=150, deadline=None)
@given(seed=st.integers())
def test_no_promise_breaks(seed):
    play(seed, 600)


def test_the_random_shoppers_reach_every_kind_of_sale():
    tally = play(0, 40_000)
    assert tally["sales"] > tally["weighed"] > 300
    assert tally["waited"] > 10
    assert tally["voids"] > 3
