"""Products, prices, photos and models go both ways, and every scale ends with the same."""

import random
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest
import time_machine

from kiosk.errors import UserError
from kiosk.hub import change_sync, members
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub
from kiosk.hub.join import join_hub
from kiosk.office.markdowns import MarkdownDesk
from kiosk.office.products import ProductDesk
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.settings.file import edit_settings_file
from kiosk.setup.installer import find_blockers
from kiosk.storage import changes
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import read_products, read_scheduled_prices, read_selling_products
from kiosk.storage.photos import (
    ExampleSource,
    example_photo,
    find_picture,
    read_examples,
    remove_examples,
    save_examples,
    save_picture,
)
from testkit.hub import price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import review_sales, sell

SOON = datetime.now(UTC) + timedelta(hours=5)


def desk(store):
    return ProductDesk(store, lambda: "Kim")


def change(store, chosen, starts=None, **values):
    desk(store).change(chosen.code, starts, **{k: Decimal(v) if k == "price" else v for k, v in values.items()})


@contextmanager
def clock_off_by(store, days):
    """The store's own time, as if staff had set it wrong."""
    store.clock.set(datetime.now(UTC) + timedelta(days=days))
    yield
    store.clock.set(None)


@contextmanager
def pc_clock_off_by(store, days):
    with time_machine.travel(datetime.now(UTC) + timedelta(days=days)):
        yield


@pytest.fixture
def pair(chain):
    return chain.add("One", products=PRODUCTS), chain.add("Two", "Harbour")


def test_the_later_edit_wins_field_by_field_whoever_syncs_last(pair):
    one, two = pair
    assert read_products(two) == list(PRODUCTS)
    change(one, APPLE, price="1.00", name="Early", origin="NZ")
    change(two, APPLE, price="2.00", name="Late")
    sync(two, one, two)
    assert read_products(one)[0] == read_products(two)[0] == replace(APPLE, price=2, name="Late", origin="NZ")
    assert changes.read_recent_changes(one, 1)[0].author == "Kim (Two)"


@pytest.mark.parametrize("days", [-9000, 3000])
@pytest.mark.parametrize("off_by", [clock_off_by, pc_clock_off_by])
def test_a_wrong_clock_neither_wins_nor_loses_by_it(pair, off_by, days):
    wrong, right = pair
    change(right, APPLE, price="1.00")
    with off_by(wrong, days):
        change(wrong, APPLE, price="2.00")
        change(wrong, BANANA, price="2.00")
    change(right, BANANA, price="3.00")
    for _ in range(2):
        sync(right)
        with off_by(wrong, days):
            sync(wrong)
    assert [price_of(each, chosen) for each in pair for chosen in (APPLE, BANANA)] == ["2.00", "3.00"] * 2


def test_an_edit_outranks_what_its_scale_had_seen_even_if_the_clock_is_set_between(pair):
    one, two = pair
    change(one, APPLE, price="1.00")
    sync(one, two)
    with clock_off_by(two, -9000):
        change(two, APPLE, price="2.00")
    sync(two, one)
    assert price_of(one, APPLE) == price_of(two, APPLE) == "2.00"


def test_a_change_that_commits_late_is_not_skipped(chain, pair):
    slow, quick = pair
    reader = chain.add("Reader")
    change(slow, APPLE, price="1.00")
    change(quick, BANANA, price="2.00")
    with closing(Hub(slow.settings.hub.url)) as hub, hub.write() as uncommitted:
        change_sync.ChangeSync(uncommitted, slow, members.read_heartbeat(uncommitted, slow)).run()
        (overtaking := threading.Thread(target=sync, args=[quick])).start()
        overtaking.join(0.5)
        sync(reader)
    overtaking.join()
    sync(reader)
    assert (price_of(reader, APPLE), price_of(reader, BANANA)) == ("1.00", "2.00")


def test_a_coming_price_outlives_an_edit_elsewhere_and_can_be_cancelled_there(pair):
    one, two = pair
    change(one, APPLE, SOON, price="5.00")
    change(two, APPLE, price="4.00")
    sync(one, two, one)
    assert [(price_of(each, APPLE), price_of(each, APPLE, SOON)) for each in pair] == [("4.00", "5.00")] * 2
    desk(two).cancel_coming(APPLE.code, SOON)
    sync(two, one)
    assert (price_of(one, APPLE, SOON), read_scheduled_prices(one)) == ("4.00", {})


def test_a_branchs_own_price_holds_until_it_is_ended(chain, pair):
    one, two = pair
    office = chain.office()
    desk(office).set_price(APPLE.code, Decimal("3.00"), "Harbour")
    change(office, APPLE, price="4.50")
    change(office, APPLE, SOON, price="4.60")
    sync(office, one, two)
    assert [price_of(each, APPLE) for each in (one, two, office)] == ["4.50", "3.00", "4.50"]
    assert (len(read_scheduled_prices(one)), read_scheduled_prices(two)) == (1, {})
    change(two, APPLE, price="3.10")
    sync(two, one, office)
    assert [price_of(each, APPLE) for each in pair] == ["4.50", "3.10"]
    desk(office).follow_chain(APPLE.code, "Harbour")
    sync(office, two)
    assert (price_of(two, APPLE), price_of(two, APPLE, SOON)) == ("4.50", "4.60")


def test_markdowns_and_sold_out_stay_in_their_branch_unless_the_head_office_sets_them(chain, pair):
    one, far = pair
    beside, office = chain.add("Beside", "high street"), chain.office()
    for store, chosen in (one, APPLE), (office, BANANA):
        MarkdownDesk(store, lambda: "Kim").add(chosen, [(time(0), 50)], time(0), daily=True)
    change(one, CARROT, sold_out=True)
    change(far, CARROT, origin="NL")
    sync(one, office, far, beside, one)

    def state(store):
        products = read_selling_products(store)
        return [each.name for each in products if each.usual_price], [each.name for each in products if each.sold_out]

    assert state(one) == state(beside) == (["Apples", "Bananas"], ["Carrots"])
    assert state(far) == (["Bananas"], [])


def test_scales_agree_after_any_edits_in_any_order(chain, pair):
    chance, stores = random.Random(9), [*pair, chain.office("High Street")]
    setters = stores[1:]  # who may set the prices of Harbour

    def act(store, chosen, step):
        amount, starts = Decimal(step + 1), SOON + timedelta(hours=chance.randrange(3))
        acts = [
            lambda: change(store, chosen, price=amount),
            lambda: change(store, chosen, starts, price=amount),
            lambda: desk(store).cancel_coming(chosen.code, starts),
            lambda: change(store, chosen, **{chance.choice(["name", "origin"]): f"x{amount}"}),
            lambda: desk(chance.choice(setters)).set_price(chosen.code, amount, "Harbour"),
            lambda: desk(chance.choice(setters)).follow_chain(chosen.code, "Harbour"),
            lambda: add_products(store, product(str(5000 + step // 30), f"New {amount}", amount)),
            lambda: sync(store),
        ]
        chance.choice(acts)()

    for step in range(90):
        act(chance.choice(stores), chance.choice(PRODUCTS[:2]), step)
    sync(*stores, *stores)
    moments = [None, *(SOON + timedelta(hours=later) for later in range(3))]
    first, *rest = (
        [read_products(each, moment, branch) for moment in moments for branch in ("", "Harbour")]
        for each in (*stores, chain.add("Late"))
    )
    assert rest == [first] * 3


def test_taught_photos_and_pictures_are_shared_and_forgotten_everywhere(chain, pair):
    one, two = pair
    taught, doubtful = add_example(one, "a", APPLE), add_example(one, "b", APPLE, ExampleSource.DOUBTFUL)
    add_example(one, "c", APPLE, ExampleSource.SALE)
    change(one, APPLE, picture=(picture := save_picture(one, b"picture")))
    sync(one, two)
    assert (read_examples(two), example_photo(two, taught.id).read_bytes()) == ([taught], b"a" * 1000)
    assert find_picture(two, picture).read_bytes() == b"picture"
    assert chain.ask("SELECT count(*) FROM files") == [(2,)]

    save_examples(one, [accepted := replace(doubtful, product=CARROT.code, source=ExampleSource.ACCEPTED)], "Kim")
    remove_examples(two, [taught], "Kim")
    sync(one, two, one)
    assert read_examples(two) == [accepted]
    assert [each.id[0] for each in read_examples(one)] == ["b", "c"]
    assert not example_photo(one, taught.id).exists()
    assert chain.ask("SELECT count(*) FROM files WHERE name LIKE '%aaaa%'") == [(0,)]


def test_joining_changes_no_price_unasked(chain, make_store):
    first = chain.add("One", products=PRODUCTS)
    own = replace(APPLE, price=Decimal("2.50")), BANANA, product("5000", "Kale", "3.00")
    store = make_store(products=own)
    add_example(store, "a", APPLE)
    with pytest.raises(UserError, match=r"3001: Apples at 2\.50/kg here, Apples at 3\.99/kg at the hub"):
        join_hub(store, chain.url, "Two", "Harbour")
    assert (read_products(store), store.scale_name, chain.ask("SELECT count(*) FROM scales")) == (list(own), "", [(1,)])

    join_hub(store, chain.url, "Two", "Harbour", keeps_prices=True)
    change(store, CARROT, price="0.89")
    taker = chain.add("Three", "Market", own, keeps_prices=False)
    sync(store, first, taker)
    prices = [[price_of(each, chosen) for chosen in (APPLE, CARROT, own[2])] for each in (first, store, taker)]
    assert prices == [["3.99", "0.99", "3.00"], ["2.50", "0.89", "3.00"], ["3.99", "0.99", "3.00"]]
    assert len(read_examples(first)) == 1


def test_a_hub_has_one_currency(chain, make_store):
    chain.add("One")
    with pytest.raises(UserError, match="EUR and kg, and this store in USD and lb"):
        join_hub(make_store("us", ()), chain.url, "Two")


def test_what_this_scale_would_misprint_is_withheld_and_the_rest_sells(pair):
    one, two = pair
    two.settings = edit_settings_file(two.folder / "settings.toml", {"label": {"width_mm": 40, "height_mm": 25}})[0]
    change(one, APPLE, note="May contain nuts. " * 10)
    sync(one, two)
    CatalogWatcher(two, (events := []).append).refresh()
    assert events[0].products == PRODUCTS[1:]
    assert [(each.kind, each.detail[:4]) for each in read_open_alerts(two)] == [("withheld", "3001")]
    assert not any("labels would be wrong" in each for each in find_blockers(two))


def test_a_hub_put_back_to_an_earlier_day_is_filled_again(chain, postgres, pair):
    one, two = pair
    with postgres.as_superuser() as server:
        server.execute(f"CREATE DATABASE old_{chain.database} TEMPLATE {chain.database} OWNER owner")
        change(one, APPLE, price="1.00")
        add_example(one, "a", APPLE)
        sell(one, APPLE, None)
        sync(one)
        server.execute(f"DROP DATABASE {chain.database} (FORCE)")
        server.execute(f"ALTER DATABASE old_{chain.database} RENAME TO {chain.database}")
    set_up_hub(chain.url)
    change(two, BANANA, price="2.00")  # it takes the place that the lost change had
    sync(two, one, two)
    assert [(price_of(each, APPLE), price_of(each, BANANA), len(read_examples(each))) for each in pair] == [
        ("1.00", "2.00", 1)
    ] * 2
    assert review_sales(chain.office()).counted.labels == 1
