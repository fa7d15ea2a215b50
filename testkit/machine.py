"""Drives the selling state machine by hand, with no threads and a clock of its own."""

from decimal import Decimal

from hardware.printers.printer import PrintResult
from hardware.scales.reading import Reading
from kiosk.selling import events as ev
from kiosk.selling.machine import step
from kiosk.selling.state import State
from kiosk.selling.view import view_of
from testkit.products import PRODUCTS, RULES

EVENT_SECONDS = 0.01  # that pass with each event
READINGS_PER_SECOND = 10


class MachineDriver:
    """Plays the scale, the camera, the shopper and the checkout. `effects` collects all that the machine asks for."""

    def __init__(self, can_zero=False, rules=RULES, products=PRODUCTS):
        self.state = State(rules, can_zero=can_zero)
        self.now = 0.0
        self.effects = []
        self.send(ev.CatalogChanged(products))

    @property
    def view(self):
        return view_of(self.state, self.now)

    @property
    def sales(self):
        """Every sale that the machine has begun."""
        return [effect.sale for effect in self.effects if isinstance(effect, ev.Sell)]

    @property
    def tiles(self):
        """The first product of each tile that is suggested now."""
        return [suggestion.product for suggestion in self.view.suggestions]

    def send(self, event):
        """Step the machine, and return this event's effects."""
        self.now += EVENT_SECONDS
        self.state, effects = step(self.state, event, self.now)
        self.effects += effects
        return effects

    def weigh(self, grams, stable=True, *flags, unit="kg"):
        """Send one reading, and return its effects. Its figure is a thousandth of `grams`, whatever the unit."""
        weight = None if grams is None else Decimal(grams).scaleb(-3)
        return self.send(ev.Weighed(Reading(weight, unit, stable, frozenset(flags))))

    def wait(self, seconds, silent=False):
        """Let time pass while the scale repeats its last reading, or says nothing."""
        for _ in range(round(seconds * READINGS_PER_SECOND)):
            self.now += 1 / READINGS_PER_SECOND - EVENT_SECONDS
            self.send(ev.Tick() if silent else ev.Weighed(self.state.reading))

    def change_product(self, product):
        """Put a product into the catalog, in place of any with its code."""
        products = self.state.products | {product.code: product}
        self.send(ev.CatalogChanged(tuple(products.values()), self.state.families))

    def see(self, *tiles, settled=True, unsure=False, load_seq=None):
        """Answer for the camera with these tiles, each a product or a list. None is likely enough to be asked about."""
        lists = [tile if isinstance(tile, list) else [tile] for tile in tiles]
        codes = tuple(tuple(product.code for product in products) for products in lists)
        ranking = tuple((code, 0.2 / len(tile)) for tile in codes for code in tile)
        load_seq = self.state.load_seq if load_seq is None else load_seq
        self.send(ev.Recognised(load_seq, settled, ev.RecognitionResult(ranking, unsure=unsure, tiles=codes)))

    def see_for_sure(self, seen, probability=0.97, known=PRODUCTS):
        """Answer for the camera with these products, which share the probability equally. Over two share a tile."""
        codes = tuple(product.code for product in seen)
        ranking = tuple((code, probability / len(codes)) for code in codes)
        tiles = (codes,) if len(codes) > 2 else tuple((code,) for code in codes)
        known_codes = {product.code for product in known}
        result = ev.RecognitionResult(ranking, tiles=tiles, visual_ranking=ranking, known=known_codes)
        self.send(ev.Recognised(self.state.load_seq, settled=True, recognition=result))

    def tap(self, product, count=None):
        """Tap a product's tile as it shows now, and return the effects."""
        return self.send(ev.Tapped(self.view.offer(product.code, count), "en"))

    def buy(self, product, count=None, result=PrintResult.PRINTED):
        """Tap a product and answer for the checkout. Return the sale, or None if the tap began none."""
        if not self.tap(product, count):
            return None
        self.send(ev.SaleFinished(f"sale{len(self.sales)}", result))
        return self.sales[-1]

    def void(self):
        """Tap *Wrong item* once it has had time to appear, and return whether the label was voided."""
        self.wait(1.2)
        if not self.send(ev.VoidRequested(self.view.receipt.sale_id)):
            return False
        self.send(ev.VoidFinished(recorded=True))
        return True
