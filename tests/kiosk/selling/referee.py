"""The property test's referee, which judges the kiosk's promises from the events alone.

It keeps its own records and shares no logic or threshold with the product. Weights here are in grams.
"""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from math import floor

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from testkit.products import RULES

EMPTY = 10
MINIMUM = 40
CAPACITY = 15_000
RESIDUE_NOISE = 5
STICKER_NUMBER = "01236"
STICKER_TARE = 123
PRICE_UNITS_PER_KG = {"kg": 1, "500g": 2, "100g": 10}


class GroundTruth:
    """The true time, and what each product costs then."""

    def __init__(self, products, half_price_hours):
        self.time = datetime(2031, 3, 3, 8, tzinfo=UTC)
        self.products = {product.code: product for product in products}
        self.prices = {product.code: [(self.time, product.price)] for product in products}  # with their starts
        self.sold_out = set()
        self.half_price_hours = half_price_hours  # by code

    def usual_price(self, code):
        """Return the price that began last. Of two that began together, the later written counts."""
        begun = [(starts, amount) for starts, amount in self.prices[code] if starts <= self.time]
        _starts, amount = max(reversed(begun), key=lambda price: price[0])
        return amount

    def price(self, code):
        usual = self.usual_price(code)
        if self.time.hour in self.half_price_hours.get(code, ()):
            return Decimal(max(1, int(usual * 100) // 2)) / 100
        return usual


def grams_of(reading):
    return reading.weight * 1000 if reading.unit == "kg" else None


class Referee:
    """Is shown every event and every effect, and fails an assertion when an effect breaks a promise."""

    def __init__(self, truth):
        self.truth = truth
        self.tally = Counter()  # how often each kind of thing has happened

        # The scale
        self.reading = None
        self.read_at = 0
        self.seen_empty = False  # since the scale came on line
        self.load_number = 0  # rises whenever the platter is seen empty
        self.residue = 0  # what it showed then

        # Since the platter was last empty
        self.heaviest = 0  # at rest
        self.began_with_light_piece = False
        self.must_be_cleared = False  # a lifted load has left something that cannot be tared
        self.container_tares = set()

        # The screens
        self.last_tap = None
        self.packing = None
        self.mixed_load_seq = None
        self.accepted_load_seq = None

        # The checkout
        self.printer_status = None
        self.open_order = None
        self.sales = {}  # those that count, by id
        self.labelled_loads = {}  # the weighed sale that counts for each load number
        self.voidable = {}  # by sale_seq: the load number and weight of each sale whose goods no others have followed
        self.voided_tares = set()

    # --- Events ---

    def record_event(self, event, view, now):
        if isinstance(event, ev.ScaleLost) or now - self.read_at > 1:
            self.reading = None
            self.seen_empty = False
            self.heaviest = 0
        match event:
            case ev.Weighed(reading):
                self._record_reading(reading, now)
            case ev.ContainerKeyed(number) if number == STICKER_NUMBER:
                self.container_tares.add(STICKER_TARE)
            case ev.ContainerWeighed(weight):
                self.container_tares.add(weight * 1000 - self.residue)
            case ev.PrinterReported(status):
                self.printer_status = status
            case ev.PackingChanged(packing):
                self.packing = packing
            case ev.Recognised(load_seq, True, recognition) if recognition.parts:
                if load_seq == view.load_seq and view.can_tare and not self.packing:
                    self.mixed_load_seq = load_seq
            case ev.MixedAccepted(load_seq) if load_seq == view.load_seq:
                self.accepted_load_seq = load_seq
            case ev.Tapped(offer) if self.open_order is None and offer.sale_seq == self.tally["orders"]:
                self.last_tap = (offer, now)
            case ev.SaleRefused() | ev.SaleNotRecorded() | ev.SaleOutdated() | ev.SaleFinished() | ev.VoidFinished():
                self._record_answer(event)
                self.open_order = None

    def _record_reading(self, reading, now):
        self.reading = reading
        self.read_at = now
        grams = grams_of(reading)
        if self.seen_empty and (Flag.OVER_CAPACITY in reading.flags or (grams or 0) > CAPACITY):
            self.heaviest = CAPACITY
        if not reading.stable:
            return
        is_net = Flag.NET in reading.flags
        if Flag.UNDER_ZERO in reading.flags:
            self._record_empty_platter(residue=0)
        elif grams is None:
            return
        elif grams <= EMPTY or (not is_net and self._is_residue(grams)):
            self._record_empty_platter(residue=0 if is_net else max(0, grams))
        else:
            self._record_load_at_rest(grams, is_net)

    def _is_residue(self, grams):
        """Return whether this much, which is more than an empty platter may show, belongs to no shopper."""
        is_old_residue = self.residue > EMPTY and grams <= self.residue + RESIDUE_NOISE
        is_new_residue = self._is_left_behind(grams) and not self.packing
        return grams < MINIMUM and (is_old_residue or is_new_residue)

    def _is_left_behind(self, grams):
        return grams - self.residue < MINIMUM and grams < self.heaviest - EMPTY

    def _record_empty_platter(self, residue):
        self.seen_empty = True
        self.load_number += 1
        self.residue = residue
        self.heaviest = 0
        self.began_with_light_piece = False
        self.must_be_cleared = False
        self.container_tares.clear()

    def _record_load_at_rest(self, grams, is_net):
        if not is_net and self._is_left_behind(grams):
            self.must_be_cleared = True
        if self.seen_empty:
            if not self.heaviest and grams < MINIMUM:
                self.began_with_light_piece = True
            self.heaviest = max(self.heaviest, grams)
        for sale_seq, (load_number, sold_grams) in list(self.voidable.items()):
            if load_number != self.load_number:
                del self.voidable[sale_seq]
            elif abs(grams - sold_grams) > 2 * EMPTY:
                self.tally["swaps"] += 1
                del self.voidable[sale_seq]

    def _record_answer(self, event):
        match event:
            case ev.SaleRefused(status):
                self.printer_status = status
                self._free_load_of(self.open_order.sale)
            case ev.SaleNotRecorded():
                self.printer_status = PrinterStatus.READY
                self._free_load_of(self.open_order.sale)
            case ev.SaleOutdated():
                self.tally["outdated"] += 1
                self._free_load_of(self.open_order.sale)
            case ev.SaleFinished(result=PrintResult.FAILED):
                self._free_load_of(self.open_order.sale)
            case ev.SaleFinished(sale_id):
                self.sales[sale_id] = self.open_order.sale
            case ev.VoidFinished(recorded=True):
                self.tally["voids"] += 1
                voided = self.sales.pop(self.open_order.sale_id)
                self._free_load_of(voided)
                packaging = (voided.quote.tare or 0) - (voided.quote.residue or 0)
                self.voided_tares.add(packaging * 1000)

    def _free_load_of(self, sale):
        self.labelled_loads = {number: other for number, other in self.labelled_loads.items() if other is not sale}

    # --- Effects ---

    def check_effect(self, effect, event, now):
        """Check an effect that `event` has caused."""
        match effect:
            case ev.ZeroScale():
                max_grams = self.residue if isinstance(event, ev.ZeroRequested) else 0
                assert self.reading.stable
                assert self.reading.weight is None or self.reading.weight * 1000 <= max_grams
            case ev.Void(sale_id):
                self._check_only_order(effect)
                sale = self.sales[sale_id]
                assert sale.quote.net is None or sale.sale_seq in self.voidable
            case ev.Sell(sale):
                self._check_only_order(effect)
                self.tally["orders"] += 1
                allowed_tares = self._check_pack(sale, event) if sale.pack else self._check_tap(sale, event, now)
                self._check_quote(sale, allowed_tares)

    def _check_only_order(self, order):
        assert self.open_order is None
        self.open_order = order

    def _check_tap(self, sale, event, now):
        """Check that a shopper's sale is what a recent tap named. Return the tares that it may have."""
        offer, tapped_at = self.last_tap
        self.last_tap = None
        if isinstance(event, ev.Weighed):
            self.tally["waited"] += 1
        assert now - tapped_at <= 3
        assert (sale.product.code, sale.product.price) == (offer.product.code, offer.product.price)
        assert sale.quote.count == offer.count
        assert offer.quote in (None, sale.quote)
        if offer.load_seq == self.mixed_load_seq and sale.quote.net:
            self.tally["mixed"] += 1
            assert sale.mixed
            assert self.accepted_load_seq == offer.load_seq
        product_tare = self.truth.products[sale.product.code].tare_grams
        return {product_tare, RULES.bag_grams, *self.container_tares, *self.voided_tares}

    def _check_pack(self, sale, event):
        """Check that a pack is what staff are packing. Return the tares that it may have."""
        assert sale.product.code == self.packing.code
        if isinstance(event, ev.RelabelRequested):
            self.tally["relabelled"] += 1
            assert sale.pack == event.pack
            return {event.pack.tray_grams}
        self.tally["packs"] += 1
        assert not self.packing.relabelling
        return {self.packing.tray_grams}

    def _check_quote(self, sale, allowed_tares):
        """Work the total and the barcode out afresh, in fractions."""
        product = sale.product
        quote = sale.quote
        assert self.reading is not None
        assert self.printer_status in (None, PrinterStatus.READY)
        if product.per == "each":
            quantity = Fraction(quote.count)
        else:
            self._check_load_may_be_sold(sale)
            self._check_net_weight(quote, allowed_tares)
            quantity = Fraction(quote.net) * PRICE_UNITS_PER_KG[product.per]
        cents = floor(quantity * Fraction(product.price) * 100 + Fraction(1, 2))
        assert quote.total * 100 == cents > 0
        assert quote.barcode.startswith(f"23{int(product.code):05}{cents:05}")

    def _check_load_may_be_sold(self, sale):
        self.tally["weighed"] += 1
        assert self.reading.stable
        assert self.reading.unit == "kg"
        assert grams_of(self.reading) <= CAPACITY
        assert self.seen_empty
        assert not self.must_be_cleared
        assert self.load_number not in self.labelled_loads
        self.labelled_loads[self.load_number] = sale
        self.voidable[sale.sale_seq] = (self.load_number, grams_of(self.reading))

    def _check_net_weight(self, quote, allowed_tares):
        """Check that exactly the residue and one packaging came off: so no residue is charged, and no goods tared."""
        tare = quote.tare or 0
        if Flag.NET in self.reading.flags:
            assert not tare
        else:
            assert tare * 1000 - self.residue in allowed_tares
            if self.residue:
                self.tally["with residue"] += 1
            if self.residue > EMPTY:
                self.tally["with what a load left"] += 1
            if self.began_with_light_piece:
                self.tally["with a light first piece"] += 1
        assert quote.net == self.reading.weight - tare
        assert quote.net * 1000 >= MINIMUM

    def check_recorded_price(self, sale):
        """Check a sale that was recorded at this moment against the catalog of this moment."""
        code = sale.product.code
        usual_price = self.truth.usual_price(code)
        assert code not in self.truth.sold_out
        is_pack_at_usual_price = sale.pack and not (self.packing.marked_down and sale.product.usual_price)
        assert sale.product.price == (usual_price if is_pack_at_usual_price else self.truth.price(code))
        self.tally["recorded"] += 1
        if sale.product.price < usual_price:
            self.tally["marked down"] += 1
