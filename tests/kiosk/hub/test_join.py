"""Stores, copies and replacements join a hub, and a member is removed."""

import time
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from kiosk.cli.main import app
from kiosk.errors import UserError
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.join import join_hub, remove_member
from kiosk.hub.sync import HubSync
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import read_examples
from testkit.hub import edit, price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import review_sales, sell

KALE = product("5000", "Kale", "3.00")
OWN_CATALOG = replace(APPLE, price=Decimal("2.50")), BANANA, KALE


def test_a_store_with_other_prices_is_refused_and_nothing_changes(chain, scale, make_store):
    store = make_store(products=OWN_CATALOG)
    with pytest.raises(UserError, match=r"3001: Apples at 2\.50/kg here, Apples at 3\.99/kg at the hub"):
        join_hub(store, chain.url, "Two", "Harbour")
    assert read_products(store) == list(OWN_CATALOG)
    assert store.scale_name == ""
    assert chain.query("SELECT count(*) FROM scales") == [(1,)]


def test_a_joining_store_keeps_its_prices_or_takes_the_hubs_and_adds_what_is_new(chain, scale, make_store):
    keeper = make_store(products=OWN_CATALOG)
    add_example(keeper, "a", APPLE)
    join_hub(keeper, chain.url, "Two", "Harbour", keeps_prices=True)
    edit(keeper, CARROT, price="0.89")
    taker = chain.add("Three", "Market", OWN_CATALOG, keeps_prices=False)
    sync(keeper, scale, taker)

    def prices(store):
        return [price_of(store, chosen) for chosen in (APPLE, CARROT, KALE)]

    assert prices(scale) == prices(taker) == ["3.99", "0.99", "3.00"]
    assert prices(keeper) == ["2.50", "0.89", "3.00"]
    assert len(read_examples(scale)) == 1


def test_a_store_that_joins_with_other_leading_zeros_takes_the_hubs_product(chain, make_store):
    first = chain.add("One", products=PRODUCTS)
    store = make_store(products=[replace(APPLE, code="03001", price=Decimal("2.50"))])
    with pytest.raises(UserError, match=r"03001: Apples at 2\.50/kg here, Apples at 3\.99/kg at the hub"):
        join_hub(store, chain.url, "Two", "Harbour")
    join_hub(store, chain.url, "Two", "Harbour", keeps_prices=True)
    sync(store, first)
    assert read_products(first) == list(PRODUCTS)
    assert read_products(store) == [replace(APPLE, price=Decimal("2.50")), *PRODUCTS[1:]]


def test_a_hub_has_one_currency(chain, make_store):
    chain.add("One")
    with pytest.raises(UserError, match="EUR and kg, and this store in USD and lb"):
        join_hub(make_store("us", ()), chain.url, "Two")


def test_a_copy_uses_the_hub_only_once_it_has_joined(chain, scale, greengrocer):
    copy = chain.copy_of(scale, "copy")
    refusal = greengrocer.refusal("sync", "--store", copy.folder)
    assert 'a copy of "One"' in refusal
    assert "hub join" in refusal


def test_an_edited_copy_joins_under_a_new_name_as_a_new_store_does(chain, scale):
    copy = chain.copy_of(scale, "copy")
    add_products(copy, replace(APPLE, price=Decimal("0.10")), replace(BANANA, on_sale=False))
    with pytest.raises(UserError, match="differs from the hub's"):
        join_hub(copy, chain.url, "Two")
    join_hub(copy, chain.url, "Two", keeps_prices=False)
    sync(copy, scale)
    assert not copy.is_copy
    assert copy.scale_id != scale.scale_id
    assert read_products(copy) == read_products(scale) == list(PRODUCTS)


def test_a_copy_that_joins_under_the_originals_name_replaces_it(chain, scale):
    replacement = chain.copy_of(scale, "replacement")
    join_hub(replacement, chain.url, "One")
    sync(replacement)
    assert not replacement.is_copy
    assert replacement.scale_id == scale.scale_id
    with pytest.raises(HubError, match="joined again elsewhere"):
        sync(scale)


def test_a_removed_scale_is_shut_out_and_its_sales_stay(chain, scale):
    sell(scale, BANANA, None)
    with closing(Hub(scale.settings.hub.url)) as hub:
        running = HubSync(scale, hub)
        running.step()
        with pytest.raises(UserError, match='has a "one" already'):
            chain.add("one")
        remove_member(chain.url, "ONE")
        with pytest.raises(HubError):
            running.step()
    with pytest.raises(HubError, match="password authentication failed"):
        sync(scale)
    chain.add("One")
    assert review_sales(chain.office()).counted.labels == 1


def test_the_first_sync_after_joining_does_not_wait_for_a_kiosk(chain, make_store, monkeypatch):
    store = make_store()
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    result = CliRunner().invoke(app, ["hub", "join", chain.url, "--name", "One", "--store", str(store.folder)])
    assert "14 changes" in result.stdout
    assert pauses == []
