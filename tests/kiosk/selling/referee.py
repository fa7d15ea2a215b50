"""Judges the kiosk's promises from the events alone. It keeps its own books, and shares no logic with the product."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from math import floor

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from testkit.products import RULES


def is_over_capacity(reading):
    return reading.unit == "kg" and reading.weight > 15


class Shelf:
    """The true time, and what each product costs then."""

    def __init__(self, products):
        self.time = datetime(2031, 3, 3, 8, tzinfo=UTC)
        self.products = {product.code: product for product in products}
        self.prices = {product.code: [(self.time, product.price)] for product in products}
        self.sold_out = set()
        self.half_price_hours = {}  # by code

    def usual_price(self, code):
        begun = [(starts, at, amount) for at, (starts, amount) in enumerate(self.prices[code]) if starts <= self.time]
        return max(begun)[2]

    def price(self, code):
        usual = self.usual_price(code)
        if self.time.hour in self.half_price_hours.get(code, ()):
            return Decimal(max(1, int(usual * 100) // 2)) / 100
        return usual


class Referee:
    def __init__(self, shelf):
        self.shelf = shelf
        self.reading, self.read_at = None, 0
        self.emptyings = 0
        self.residue = 0  # grams, at the last of them
        self.heaviest = 0  # grams at rest, since then
        self.first_piece = False  # the present load began with something too light to sell
        self.must_clear = False  # a lifted load has left something that cannot be tared
        self.seen_empty = False  # since the scale came on line
        self.labelled = {}  # live weighed sales, by the emptying that came before them
        self.voidable = {}  # by turn: the emptying and the weight of a sale whose load has not been followed by another
        self.printer = None
        self.in_hand = None
        self.last_tap = None
        self.sold = {}
        self.voided_tares = set()
        self.containers = set()  # offered since the platter was last empty
        self.packing = None
        self.mixed_load = self.accepted_load = None
        self.tally = Counter()

    def hears(self, event, view, now):
        if isinstance(event, ev.ScaleLost) or now - self.read_at > 1:
            self.reading, self.seen_empty, self.heaviest = None, False, 0
        match event:
            case ev.Weighed(reading):
                self.reading, self.read_at = reading, now
                if self.seen_empty and (Flag.OVER_CAPACITY in reading.flags or is_over_capacity(reading)):
                    self.heaviest = 15_000
                if reading.stable:
                    self.hears_steady(reading)
            case ev.ContainerKeyed("01236"):
                self.containers.add(123)
            case ev.ContainerWeighed(weight):
                self.containers.add(weight * 1000 - self.residue)
            case ev.PrinterReported(status):
                self.printer = status
            case ev.PackingChanged(packing):
                self.packing = packing
            case ev.Recognised(load, True, recognition) if recognition.parts:
                if load == view.load_seq and view.can_tare and not self.packing:
                    self.mixed_load = load
            case ev.MixedAccepted(load):
                self.accepted_load = load if load == view.load_seq else self.accepted_load
            case ev.Tapped(offer) if self.in_hand is None and offer.sale_seq == self.tally["orders"]:
                self.last_tap = offer, now
            case ev.SaleRefused(status):
                self.printer = status
                self.frees(self.in_hand.sale)
            case ev.SaleOutdated():
                self.tally["outdated"] += 1
                self.frees(self.in_hand.sale)
            case ev.SaleFinished(sale_id, result):
                self.sold[sale_id] = self.in_hand.sale
                if result is PrintResult.FAILED:
                    self.frees(self.sold.pop(sale_id))
            case ev.VoidFinished(True):
                self.tally["voids"] += 1
                self.frees(voided := self.sold.pop(self.in_hand.sale_id))
                self.voided_tares.add(((voided.quote.tare or 0) - (voided.quote.residue or 0)) * 1000)
        if isinstance(event, ev.SaleRefused | ev.SaleOutdated | ev.SaleFinished | ev.VoidFinished):
            self.in_hand = None

    def hears_steady(self, reading):
        grams = reading.weight * 1000 if reading.unit == "kg" else None
        is_gross = grams is not None and Flag.NET not in reading.flags
        is_left = is_gross and grams - self.residue < 40 and grams < self.heaviest - 10
        is_old_residue = is_gross and self.residue > 10 and grams <= self.residue + 5
        is_residue = (is_old_residue or (is_left and not self.packing)) and grams < 40
        if Flag.UNDER_ZERO in reading.flags or is_residue or (grams is not None and grams <= 10):
            self.heaviest, self.first_piece, self.must_clear = 0, False, False
            self.emptyings, self.seen_empty = self.emptyings + 1, True
            self.residue = 0 if Flag.NET in reading.flags else max(0, grams or 0)
            self.containers.clear()
        elif grams is not None:
            self.must_clear |= is_left
            if self.seen_empty:
                self.first_piece |= not self.heaviest and grams < 40
                self.heaviest = max(self.heaviest, grams)
            for turn, (emptying, sold_grams) in list(self.voidable.items()):
                if emptying != self.emptyings or abs(grams - sold_grams) > 20:
                    self.tally["swaps"] += emptying == self.emptyings
                    del self.voidable[turn]

    def frees(self, sale):
        self.labelled = {load: other for load, other in self.labelled.items() if other is not sale}

    def judges(self, effect, event, now):
        if isinstance(effect, ev.ZeroScale):
            assert self.reading.stable
            assert (self.reading.weight or 0) <= (
                Decimal(self.residue) / 1000 if isinstance(event, ev.ZeroRequested) else 0
            )
        if isinstance(effect, ev.Sell | ev.Void):
            assert self.in_hand is None
            self.in_hand = effect
        if isinstance(effect, ev.Void):
            sale = self.sold[effect.sale_id]
            assert sale.quote.net is None or sale.sale_seq in self.voidable
        if isinstance(effect, ev.Sell):
            self.tally["orders"] += 1
            tares = self.judges_pack(effect.sale, event) if effect.sale.pack else self.judges_tap(effect.sale, now)
            self.tally["waited"] += isinstance(event, ev.Weighed) and not effect.sale.pack
            self.judges_quote(effect.sale, tares)

    def judges_tap(self, sale, now):
        """Return the tares that the sale may have, in grams."""
        (offer, tapped_at), self.last_tap = self.last_tap, None
        assert now - tapped_at <= 3
        assert (sale.product.code, sale.product.price) == (offer.product.code, offer.product.price)
        assert sale.quote.count == offer.count
        assert offer.quote in (None, sale.quote)
        if offer.load_seq == self.mixed_load and sale.quote.net:
            self.tally["mixed"] += 1
            assert sale.mixed
            assert self.accepted_load == offer.load_seq
        own = self.shelf.products[sale.product.code].tare_grams
        return {own, RULES.bag_grams, *self.containers, *self.voided_tares}

    def judges_pack(self, sale, event):
        assert sale.product.code == self.packing.code
        if isinstance(event, ev.RelabelRequested):
            self.tally["relabelled"] += 1
            assert sale.pack == event.pack
            return {event.pack.tray_grams}
        self.tally["packs"] += 1
        assert not self.packing.relabelling
        return {self.packing.tray_grams}

    def judges_quote(self, sale, tares):
        chosen, quote, reading = sale.product, sale.quote, self.reading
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
            assert not self.must_clear
            assert self.emptyings not in self.labelled
            self.labelled[self.emptyings] = sale
            self.voidable[sale.sale_seq] = self.emptyings, reading.weight * 1000
            if Flag.NET in reading.flags:
                assert not quote.tare
            else:
                self.tally["with residue"] += bool(self.residue)
                self.tally["with what a load left"] += self.residue > 10
                self.tally["with a light first piece"] += self.first_piece
                assert (quote.tare or 0) * 1000 - self.residue in tares
            assert quote.net == reading.weight - (quote.tare or 0) >= Decimal("0.040")
            quantity = Fraction(quote.net) * {"kg": 1, "500g": 2, "100g": 10}[chosen.per]
        cents = floor(quantity * Fraction(chosen.price) * 100 + Fraction(1, 2))
        assert quote.total * 100 == cents > 0
        assert quote.barcode[:12] == f"23{int(chosen.code):05}{cents:05}"

    def judges_price(self, sale):
        """Check a sale that was recorded at this moment against the catalog of this moment."""
        code, shelf = sale.product.code, self.shelf
        assert code not in shelf.sold_out
        is_usual = sale.pack and not (self.packing.marked_down and sale.product.usual_price)
        assert sale.product.price == (shelf.usual_price(code) if is_usual else shelf.price(code))
        self.tally["recorded"] += 1
        self.tally["marked down"] += sale.product.price < shelf.usual_price(code)
