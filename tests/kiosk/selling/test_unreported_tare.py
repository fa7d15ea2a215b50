"""A CAS scale without Aclas's byte of flags does not report its tare key. That must never overcharge a shopper."""

from itertools import product

from hardware.scales.cas import PROTOCOL
from hardware.scales.reading import DisplayFormat
from hardware.scales.session import ScaleSession
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from testkit.machine import MachineDriver
from testkit.mocks.scales import cas_frame
from testkit.products import BANANA


class CasShop:
    """A scale whose frames go through the real decoder to the state machine. Weights are in grams."""

    def __init__(self):
        self.machine = MachineDriver(can_zero=True)
        self.load = 0
        self.tare = 0
        self.put(0)

    def put(self, grams):
        self.load += grams
        self._send_frames()

    def lift(self):
        self.put(-self.load)

    def press_tare(self):
        """Tare the load. On an empty platter, the key clears the tare."""
        self.tare = self.load
        self._send_frames()

    def buy(self):
        """Return the net weight that a tap is charged for, or None."""
        sale = self.machine.buy(BANANA)
        return sale and sale.quote.net * 1000

    def _send_frames(self):
        shown = self.load - self.tare
        sign = "-" if shown < 0 else " "
        frames = b"".join(cas_frame(f"{state}{sign}{abs(shown) / 1000:06.3f}kg".encode()) for state in "USS")
        session = ScaleSession(PROTOCOL, DisplayFormat("kg", 3))
        readings = session.receive_data(frames, now=0)
        assert readings[-1].stable
        for reading in readings:
            self.machine.send(ev.Weighed(reading))


def test_goods_in_a_tared_container_are_sold_net_and_the_next_shopper_gets_no_short_weight():
    shop = CasShop()
    shop.put(120)
    shop.press_tare()
    shop.put(500)
    assert shop.buy() == 500
    shop.lift()
    shop.put(500)
    assert (shop.buy(), shop.machine.view.notice) == (None, Notice.CLEAR_PLATTER)
    shop.lift()
    shop.press_tare()
    shop.put(500)
    assert shop.buy() == 500


def test_any_use_of_the_key_gives_the_weight_above_the_tare_or_no_label():
    actions = [CasShop.press_tare, CasShop.lift, CasShop.buy, lambda shop: shop.put(120)]
    label_count = 0
    for steps in product(actions, repeat=5):
        shop = CasShop()
        for action in steps:
            action(shop)
        shop.put(500)
        net = shop.buy()
        assert net in (None, shop.load - shop.tare)
        label_count += net is not None
    assert label_count > 100
