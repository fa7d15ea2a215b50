"""Pre-packing and relabelling."""

from dataclasses import replace
from decimal import Decimal

import pytest

from hardware.printers.printer import PrintResult
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from testkit.products import APPLE, TOMATO


@pytest.fixture
def packer(machine):
    """Return the machine while staff pack tomatoes on trays of 12 g."""
    machine.send(ev.PackingChanged(ev.Packing(TOMATO.code, Decimal(12))))
    return machine


def test_each_load_at_rest_gets_one_label_less_the_tray(packer):
    for grams in 512, 512, 762:
        packer.weigh(grams + 200)  # a hand is still on it
        packer.wait(0.3)
        packer.weigh(grams)
        packer.wait(1)
        packer.send(ev.SaleFinished("a", PrintResult.PRINTED))
        packer.weigh(grams + 100)  # adding to a labelled pack gives no second label
        packer.wait(1)
        packer.weigh(0)
    assert [str(sale.quote.net) for sale in packer.sales] == ["0.500", "0.500", "0.750"]
    assert all(sale.pack == ev.Pack() for sale in packer.sales)


def test_a_failed_label_is_not_sent_again_and_an_empty_tray_gets_none(packer):
    packer.weigh(12)
    packer.wait(1)
    assert (packer.sales, packer.view.notice) == ([], Notice.TARE_TOO_HIGH)
    packer.weigh(512)
    packer.wait(1)
    packer.send(ev.SaleFinished("a", PrintResult.FAILED))
    packer.wait(5)
    assert len(packer.sales) == 1


def test_nothing_prints_by_itself_after_packing_or_while_relabelling(packer):
    for packing in None, ev.Packing(APPLE.code, Decimal(12), relabelling=True):
        packer.send(ev.PackingChanged(packing))
        packer.weigh(512)
        packer.wait(2)
    assert packer.send(ev.RelabelRequested(packer.state.load_seq - 1, ev.Pack("old"))) == packer.sales == []
    packer.send(ev.RelabelRequested(packer.state.load_seq, ev.Pack("old")))
    assert [sale.pack.replaces for sale in packer.sales] == ["old"]


@pytest.mark.parametrize(("marked_down", "total"), [(False, "3.99"), (True, "2.00")])
def test_packs_get_the_usual_price_unless_staff_choose_the_markdown(machine, marked_down, total):
    machine.send(ev.CatalogChanged((replace(APPLE, price=Decimal("2.00"), usual_price=APPLE.price),)))
    machine.send(ev.PackingChanged(ev.Packing(APPLE.code, Decimal(0), marked_down=marked_down)))
    machine.weigh(1000)
    machine.wait(1)
    (sale,) = machine.sales
    assert (str(sale.quote.total), bool(sale.product.usual_price)) == (total, marked_down)
