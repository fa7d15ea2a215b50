from decimal import Decimal

from hardware.printers.printer import PrintResult
from hardware.scales.reading import Reading
from kiosk.selling import events as ev
from kiosk.selling.machine import step
from kiosk.selling.state import State
from kiosk.selling.view import view_of
from testkit.products import PRODUCTS, RULES


class MachineDriver:
    """The machine, with a clock, and a scale that goes on repeating itself."""

    def __init__(self, can_zero=False, rules=RULES, products=PRODUCTS):
        self.state, self.now, self.effects = State(rules, can_zero), 0.0, []
        self.send(ev.CatalogChanged(products))

    def send(self, event):
        self.now += 0.01
        self.state, effects = step(self.state, event, self.now)
        self.effects += effects
        return effects

    def weigh(self, grams, stable=True, *flags, unit="kg"):
        weight = None if grams is None else Decimal(grams).scaleb(-3)
        return self.send(ev.Weighed(Reading(weight, unit, stable, frozenset(flags))))

    def wait(self, seconds, silent=False):
        for _ in range(round(seconds * 10)):
            self.now += 0.09
            self.send(ev.Tick() if silent else ev.Weighed(self.state.reading))

    def change(self, product):
        products = self.state.products | {product.code: product}
        self.send(ev.CatalogChanged(tuple(products.values()), self.state.kinds))

    def tap(self, product, count=None):
        return self.send(ev.Tapped(self.view.offer(product.code, count), "en"))

    def buy(self, product, count=None, result=PrintResult.PRINTED):
        if not self.tap(product, count):
            return None
        self.send(ev.SaleFinished(f"sale{len(self.sales)}", result))
        return self.sales[-1]

    def see(self, *products, settled=True, unsure=False, load=None):
        recognition = ev.RecognitionResult(tuple((each.code, 0.2) for each in products), unsure, False, "test")
        self.send(ev.Recognised(self.state.load_seq if load is None else load, settled, recognition))

    def be_sure_of(self, seen, probability=0.97, known=PRODUCTS):
        ranking = tuple((each.code, probability / len(seen)) for each in seen)
        recognition = ev.RecognitionResult(ranking, False, False, "test", None, ranking, {each.code for each in known})
        self.send(ev.Recognised(self.state.load_seq, True, recognition))

    def void(self):
        self.wait(1.2)
        if self.send(ev.VoidRequested(self.view.receipt.sale_id)):
            self.send(ev.VoidFinished(True))
            return True
        return False

    @property
    def view(self):
        return view_of(self.state, self.now)

    @property
    def sales(self):
        return [effect.sale for effect in self.effects if isinstance(effect, ev.Sell)]

    @property
    def tiles(self):
        return [offer.product for offer in self.view.suggestions]
