"""Each device and its faults, as the shopper and the ledger meet them."""

from decimal import Decimal

import pytest

from hardware.printers import driver
from hardware.printers.driver import LANGUAGES
from hardware.scales.driver import PROTOCOLS
from kiosk.selling.view import Stage
from testkit.products import APPLE, BANANA
from testkit.sales import ledger_rows, review_sales


def ledger_outcomes(shop):
    """Return what the ledger holds: "sale" for each sale, and then the result of its print."""
    return [row.outcome or row.kind for row in ledger_rows(shop.store)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_scale_sells_over_a_pseudo_terminal(open_shop, protocol):
    shop = open_shop(protocol=protocol)
    shop.put("1.236")
    shop.choose(BANANA.code)
    shop.wait_for_label()
    assert shop.totals == [review_sales(shop.store).counted.total] == [Decimal("6.58")]


@pytest.mark.parametrize("protocol", ["st-gs", "toledo8217"])
def test_a_silent_scale_says_so_and_recovers(open_shop, protocol):
    shop = open_shop(protocol=protocol, notices_silence=True)
    shop.put("0.100")
    shop.scale.kilograms = None
    shop.wait_for_words("Scale unavailable")
    assert shop.screen.view.weight is None
    shop.scale.kilograms = "0.100"
    shop.wait_for_words("take everything off")
    assert shop.put("0.000").stage is Stage.IDLE


def test_a_stall_of_the_host_does_not_stop_the_other_tests_shops(open_shop):
    shop = open_shop()
    shop.put("0.100")
    shop.scale.kilograms = None
    shop.pause(1.3)
    assert shop.screen.view.stage is Stage.CHOOSING


def test_taps_without_paper_record_nothing_and_a_new_roll_sells(open_shop):
    shop = open_shop()
    shop.put("0.500")
    tile = shop.tile_of(APPLE.code)
    shop.printer.fault = "paper_out"
    for _ in range(3):
        tile.click()
        shop.wait_for_words("out of labels")
    shop.printer.fault = None
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    assert ledger_outcomes(shop) == []
    assert shop.totals == []
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("2.00")]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("fault", "words"), [("paper_out", "out of labels"), ("head_open", "printer is open")])
@pytest.mark.slow
def test_a_fault_that_stops_the_label_fails_the_sale_and_frees_the_load(open_shop, language, fault, words):
    shop = open_shop(printer=language)
    shop.put("0.500")
    shop.printer.fault_at_next_job = fault
    shop.choose(APPLE.code)
    shop.wait_for_words(words)
    shop.printer.fault = None
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert ledger_outcomes(shop) == ["sale", "failed", "sale", "printed"]
    assert shop.totals == [review_sales(shop.store).counted.total] == [Decimal("2.00")]


@pytest.mark.parametrize(
    ("fault", "cut_after", "totals"),
    [("silence", None, ["2.00", "3.99"]), (None, 900, ["3.99"])],
    ids=["silence", "cut"],
)
@pytest.mark.slow
def test_a_label_that_may_have_come_out_counts_and_is_never_sent_again(
    open_shop, fault, cut_after, totals, monkeypatch
):
    monkeypatch.setattr(driver, "REPLY_TIMEOUT", 0.3)
    shop = open_shop(printer="tspl")
    shop.put("0.500")
    shop.printer.fault_at_next_job = fault
    shop.printer_cable.cut_after = cut_after
    shop.choose(APPLE.code)
    shop.wait_for_words("If no label came out")
    shop.printer_cable.close()
    shop.printer.silent = False
    shop.printer_cable.plug_in()
    shop.put("0.000")
    shop.put("1.000")
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert ledger_outcomes(shop) == ["sale", "sale", "printed"]
    assert shop.totals == [Decimal(total) for total in totals]


def test_a_printer_that_cannot_report_sells_without_worrying_the_shopper(open_shop):
    shop = open_shop(printer="escpos", printer_settings={"reports_status": False})
    shop.printer.silent = True
    shop.put("0.500")
    shop.choose(APPLE.code)
    shop.wait_for_words("Take your label")
    assert not any("If no label" in text for text in shop.texts)
    assert ledger_outcomes(shop) == ["sale"]
    assert review_sales(shop.store).counted.total == Decimal("2.00")
