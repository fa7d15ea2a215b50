"""Products and prices go both ways, and every scale ends with the same."""

import random
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest
import time_machine

from kiosk.hub.change_sync import ChangeSync
from kiosk.hub.connection import Hub
from kiosk.hub.members import read_heartbeat
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.selling.markdowns import Markdown
from kiosk.settings.file import edit_settings_file
from kiosk.setup.installer import find_blockers
from kiosk.staff.markdowns import MarkdownStep, add_markdown
from kiosk.staff.products import set_price
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import (
    cancel_scheduled_price,
    drop_own_price,
    edit_markdowns,
    edit_products,
    read_products,
    read_scheduled_prices,
    read_selling_products,
)
from kiosk.storage.changes import ADDITION_KEY, read_recent_changes
from kiosk.storage.photos import read_examples
from testkit.hub import edit, price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import review_sales, sell

SOON = datetime.now(UTC) + timedelta(hours=5)
MIDNIGHT = time(0)


@contextmanager
def clock_off_by(store, days):
    """Make the store's own time wrong, as if staff had set it so."""
    store.clock.set(datetime.now(UTC) + timedelta(days=days))
    yield
    store.clock.set(None)


@contextmanager
def pc_clock_off_by(store, days):
    with time_machine.travel(datetime.now(UTC) + timedelta(days=days)):
        yield


def test_the_later_edit_wins_field_by_field_whoever_syncs_last(pair):
    one, two = pair
    assert read_products(two) == list(PRODUCTS)
    edit(one, APPLE, price="1.00", name="Early", origin="NZ")
    edit(two, APPLE, price="2.00", name="Late")
    sync(two, one, two)
    assert read_products(one)[0] == read_products(two)[0] == replace(APPLE, price=2, name="Late", origin="NZ")
    assert read_recent_changes(one, 1)[0].author == "Kim (Two)"


@pytest.mark.parametrize("days", [-9000, 3000])
@pytest.mark.parametrize("off_by", [clock_off_by, pc_clock_off_by])
def test_a_wrong_clock_does_not_decide_a_conflict(pair, off_by, days):
    wrong, right = pair
    edit(right, APPLE, price="1.00")
    with off_by(wrong, days):
        edit(wrong, APPLE, price="2.00")
        edit(wrong, BANANA, price="2.00")
    edit(right, BANANA, price="3.00")
    for _ in range(2):
        sync(right)
        with off_by(wrong, days):
            sync(wrong)
    for store in pair:
        assert (price_of(store, APPLE), price_of(store, BANANA)) == ("2.00", "3.00")


def test_an_edit_outranks_what_its_scale_had_seen_even_if_the_clock_is_set_between(pair):
    one, two = pair
    edit(one, APPLE, price="1.00")
    sync(one, two)
    with clock_off_by(two, -9000):
        edit(two, APPLE, price="2.00")
    sync(two, one)
    assert price_of(one, APPLE) == price_of(two, APPLE) == "2.00"


def test_a_change_that_commits_late_is_not_skipped(chain, pair):
    slow, quick = pair
    reader = chain.add("Reader")
    edit(slow, APPLE, price="1.00")
    edit(quick, BANANA, price="2.00")
    with closing(Hub(slow.settings.hub.url)) as hub, hub.write() as uncommitted:
        ChangeSync(uncommitted, slow, read_heartbeat(uncommitted, slow)).run()
        overtaking = threading.Thread(target=sync, args=[quick])
        overtaking.start()
        overtaking.join(0.5)
        sync(reader)
    overtaking.join()
    sync(reader)
    assert (price_of(reader, APPLE), price_of(reader, BANANA)) == ("1.00", "2.00")


def test_a_scheduled_price_outlives_an_edit_elsewhere_and_can_be_cancelled_there(pair):
    one, two = pair
    edit(one, APPLE, SOON, price="5.00")
    edit(two, APPLE, price="4.00")
    sync(one, two, one)
    for store in pair:
        assert (price_of(store, APPLE), price_of(store, APPLE, SOON)) == ("4.00", "5.00")
    cancel_scheduled_price(two, APPLE.code, SOON, "Kim")
    sync(two, one)
    assert (price_of(one, APPLE, SOON), read_scheduled_prices(one)) == ("4.00", {})


def test_a_branchs_own_price_holds_until_it_is_ended(chain, pair):
    one, two = pair
    office = chain.office()
    set_price(office, APPLE.code, Decimal("3.00"), "Kim", "Harbour")
    edit(office, APPLE, price="4.50")
    edit(office, APPLE, SOON, price="4.60")
    sync(office, one, two)
    assert [price_of(store, APPLE) for store in (one, two, office)] == ["4.50", "3.00", "4.50"]
    assert (len(read_scheduled_prices(one)), read_scheduled_prices(two)) == (1, {})
    edit(two, APPLE, price="3.10")
    sync(two, one, office)
    assert [price_of(store, APPLE) for store in pair] == ["4.50", "3.10"]
    drop_own_price(office, APPLE.code, "Harbour", "Kim")
    sync(office, two)
    assert (price_of(two, APPLE), price_of(two, APPLE, SOON)) == ("4.50", "4.60")


def test_markdowns_and_sold_out_stay_in_their_branch_unless_the_head_office_sets_them(chain, pair):
    one, far = pair
    beside = chain.add("Beside", "high street")
    office = chain.office()
    for store, chosen in (one, APPLE), (office, BANANA):
        add_markdown(store, chosen, [MarkdownStep(MIDNIGHT, 50)], ends=MIDNIGHT, daily=True, author="Kim")
    edit(one, CARROT, sold_out=True)
    edit(far, CARROT, origin="NL")
    sync(one, office, far, beside, one)

    def state(store):
        products = read_selling_products(store)
        marked_down = [listed.name for listed in products if listed.usual_price]
        sold_out = [listed.name for listed in products if listed.sold_out]
        return marked_down, sold_out

    assert state(one) == state(beside) == (["Apples", "Bananas"], ["Carrots"])
    assert state(far) == (["Bananas"], [])


def test_scales_agree_after_any_edits_in_any_order(chain, pair):
    rng = random.Random(9)
    one, harbour = pair
    office = chain.office("High Street")
    stores = [one, harbour, office]
    may_price_harbour = [harbour, office]
    start_times = [SOON + timedelta(hours=hours) for hours in range(3)]

    def act_at_random(store, chosen, step):
        amount = Decimal(step + 1)
        starts = rng.choice(start_times)
        actions = [
            lambda: edit(store, chosen, price=amount),
            lambda: edit(store, chosen, starts, price=amount),
            lambda: cancel_scheduled_price(store, chosen.code, starts, "Kim"),
            lambda: edit(store, chosen, **{rng.choice(["name", "origin"]): f"x{amount}"}),
            lambda: set_price(rng.choice(may_price_harbour), chosen.code, amount, "Kim", "Harbour"),
            lambda: drop_own_price(rng.choice(may_price_harbour), chosen.code, "Harbour", "Kim"),
            lambda: add_products(store, product(str(5000 + step // 30), f"New {amount}", amount)),
            lambda: sync(store),
        ]
        rng.choice(actions)()

    for step in range(90):
        act_at_random(rng.choice(stores), rng.choice([APPLE, BANANA]), step)
    sync(*stores, *stores)
    late = chain.add("Late")
    for moment in None, *start_times:
        for branch in "", "Harbour":
            expected = read_products(one, moment, branch)
            for store in harbour, office, late:
                assert read_products(store, moment, branch) == expected


@pytest.mark.parametrize("name, examples", [("Kale", ["00101"]), ("Leeks", [])])
def test_two_codes_with_one_number_become_the_later_product(chain, pair, name, examples):
    one, two = pair
    first = product("101", "Kale", "2.00")
    later = product("00101", name, "1.50")
    add_products(one, first)
    add_example(one, "a", first)
    sell(one, first, None)
    add_products(two, later)
    edit(one, first, price="2.20")
    sync(two, one, two)
    for store in one, two, chain.add("Late"):
        assert read_products(store) == [later, *PRODUCTS]
        assert [example.product for example in read_examples(store)] == examples
    for store in pair:
        (alert,) = read_open_alerts(store)
        assert (alert.kind, alert.detail) == ("duplicate_code", f"101 Kale was replaced by 00101 {name}.")
    assert [line.name for line in review_sales(one).products] == ["Kale"]


def test_a_product_that_takes_anothers_code_takes_none_of_its_prices_markdowns_or_photos(chain, pair):
    one, two = pair
    kale = product("101", "Kale", "2.00")
    saffron = product("101", "Saffron", "90.00")
    tomorrow = one.now() + timedelta(days=1)
    add_products(one, kale)
    add_example(one, "a", kale)
    edit(one, kale, tomorrow, price="2.20")
    edit_products(one, lambda _catalog: [replace(kale, price=Decimal("1.80"))], "Kim", branch=one.branch_id)
    edit_markdowns(one, "Kim", [Markdown("kale", MIDNIGHT, MIDNIGHT, None, kale.code, percent=50)])
    add_products(two, saffron)
    add_example(two, "b", saffron)
    sync(two, one, two)
    for store in one, two, chain.add("Late"):
        assert read_selling_products(store) == read_selling_products(store, tomorrow) == [saffron, *PRODUCTS]
        assert [example.id[0] for example in read_examples(store)] == ["b"]
    for store in pair:
        (alert,) = read_open_alerts(store)
        assert (alert.kind, alert.detail) == ("duplicate_code", "101 Kale was replaced by 101 Saffron.")


KALE = product("101", "Kale", "2.00")
SAFFRON = product("101", "Saffron", "90.00")


def edit_kale_in_every_way(store):
    edit(store, KALE, price="2.10", name="Curly kale", tare_grams=Decimal(5), sold_out=True)
    edit(store, KALE, SOON, price="2.20")
    set_price(store, KALE.code, Decimal("1.80"), "Kim", store.branch_id)
    edit_markdowns(store, "Kim", [Markdown("kale", MIDNIGHT, MIDNIGHT, None, KALE.code, percent=50)])
    add_example(store, "a", KALE)


def assert_only_saffron_is_left(*stores):
    for store in stores:
        assert read_selling_products(store) == read_selling_products(store, SOON) == [SAFFRON, *PRODUCTS]
        assert read_examples(store) == []


@pytest.mark.parametrize("offline", ["the first", "the second", "both"])
def test_a_later_edit_of_a_replaced_product_does_not_change_the_one_that_took_its_code(chain, pair, offline):
    one, two = pair
    add_products(one, KALE)
    add_products(two, SAFFRON)
    if offline == "the first":
        sync(two)
    edit_kale_in_every_way(one)
    if offline == "the second":
        sync(one)
    sync(two, one, two)
    late = chain.add("Late")
    assert_only_saffron_is_left(one, two, late)

    edit(one, SAFFRON, price="95.00", origin="Iran")
    sync(one, two, late)
    for store in one, two, late:
        assert read_products(store)[0] == replace(SAFFRON, price=95, origin="Iran")
    assert read_recent_changes(late, 1)[0].after.keys().isdisjoint({ADDITION_KEY})


def test_an_edit_that_is_made_during_the_sync_which_replaces_its_product_changes_nothing(pair, monkeypatch):
    one, two = pair
    add_products(one, KALE)
    sync(one)
    add_products(two, SAFFRON)
    sync(two)
    with monkeypatch.context() as patch:  # this step comes between dating and receiving
        patch.setattr(ChangeSync, "_set_store_time", lambda _sync: edit_kale_in_every_way(one))
        sync(one)
    assert_only_saffron_is_left(one)
    sync(one, two)
    assert_only_saffron_is_left(one, two)


def test_ending_a_replaced_products_own_price_leaves_that_of_the_new_one(chain, scale):
    beside = chain.add("Beside")
    add_products(scale, KALE)
    set_price(scale, KALE.code, Decimal("1.80"), "Kim", scale.branch_id)
    add_products(beside, SAFFRON)
    set_price(beside, SAFFRON.code, Decimal("80.00"), "Kim", scale.branch_id)
    drop_own_price(scale, KALE.code, scale.branch_id, "Kim")
    sync(beside, scale, beside)
    assert price_of(scale, SAFFRON) == price_of(beside, SAFFRON) == "80.00"


def test_one_product_that_two_scales_add_keeps_its_photos_and_raises_no_alert(pair):
    one, two = pair
    kale = product("101", "Kale", "2.00")
    add_products(one, kale)
    add_example(one, "a", kale)
    edit(one, kale, name="Curly kale")
    add_products(two, replace(kale, name="KALE"))
    edit(one, kale, price="2.50")
    sync(two, one, two)
    for store in pair:
        assert (len(read_examples(store)), read_open_alerts(store)) == (1, [])
        assert price_of(store, kale) == "2.50"


def test_what_this_scale_would_misprint_is_withheld_and_the_rest_sells(pair):
    one, two = pair
    two.settings, _text = edit_settings_file(two.paths.settings, {"label": {"width_mm": 40, "height_mm": 25}})
    edit(one, APPLE, note="May contain nuts. " * 10)
    sync(one, two)
    events = []
    CatalogWatcher(two, events.append).refresh()
    assert events[0].products == PRODUCTS[1:]
    (alert,) = read_open_alerts(two)
    assert alert.kind == "withheld"
    assert alert.detail.startswith("3001")
    assert not any("labels would be wrong" in blocker for blocker in find_blockers(two))
