"""The hub refuses what is malformed or not a scale's to send, and a scale skips what an older hub let in."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest

from kiosk.errors import UserError
from kiosk.hub.connection import HubError
from kiosk.hub.join import join_hub
from kiosk.i18n import Localizer
from kiosk.staff.products import set_price
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from kiosk.storage.catalog import read_products, read_selling_products
from kiosk.storage.changes import changes_fingerprint, read_recent_changes
from kiosk.storage.ledger import append_entries, make_sale_entries, make_void_entries
from testkit.hub import alerts_of, edit, price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, product, with_settings
from testkit.sales import make_sale, review_sales, sell

PRICE = {"product": "3001", "amount": "1.00", "per": "kg", "currency": "EUR", "starts": None, "store": None}
# As release 0.4.0 logged it, without the columns that have been added since.
KALE = {"code": "5000", "name": "Kale", "tare_grams": "0", "shelf_life_days": None, "on_sale": True}
KALE |= dict.fromkeys(["second_name", "category", "kind", "looks_like"], "")
MARKDOWN = {"id": "m", "product": "3001", "percent": 50, "starts": "00:00:00", "ends": "00:00:00"}
EXAMPLE = {"id": "a" * 64, "product": "3001", "source": "taught", "batch": "b", "time": "2027-01-01 10:00:00+00:00"}

MALFORMED = [
    *(
        ("prices", "3001", PRICE | {"amount": bad})
        for bad in ("x", "NaN", "-1", "0.00", "1e30", "1.0000001", 1.5, None)
    ),
    *(("prices", "3001", PRICE | {"starts": bad}) for bad in ("soon", "2027-02-30 10:00:00+00:00", "2027-02-03 10:00")),
    ("prices", "3001", PRICE | {"per": "sack"}),
    ("prices", "3001", PRICE | {"currency": "USD"}),
    ("prices", "3001", PRICE | {"ends": "2020-01-01 10:00:00+00:00"}),
    ("prices", "3001", PRICE | {"store": "Harbour"}),
    ("prices", "4011", PRICE),
    ("prices", "9", PRICE | {"product": "9"}),
    ("prices", "3001", None, PRICE),
    ("prices", "3001", None, None),
    ("prices", "3001", [1]),
    ("prices", "3001", PRICE, "text"),
    ("products", "x", KALE | {"code": "x"}),
    ("products", "5000", {"code": "5000"}),
    ("products", "3001", None, KALE | {"code": "3001"}),
    *(("products", "5000", KALE | {"name": bad}) for bad in ("", None, 7, "a\0b", "\ud800", "x" * 5000)),
    ("products", "5000", KALE | {"tare_grams": "heavy"}),
    ("products", "5000", KALE | {"shelf_life_days": 10**9}),
    ("products", "5000", KALE | {"on_sale": "yes"}),
    ("products", "5000", KALE | {"till_code": "x"}),
    ("products", "5000", KALE | {"picture": "../../settings.toml"}),
    *(("markdowns", "m", MARKDOWN | {"percent": bad}) for bad in (200, -5, "50", None)),
    ("markdowns", "m", MARKDOWN | {"starts": "25:00:00"}),
    ("markdowns", "m", MARKDOWN | {"product": "9"}),
    ("markdowns", "m", MARKDOWN | {"product": None}),
    ("examples", "../x", EXAMPLE | {"id": "../x"}),
    ("examples", "a" * 64, EXAMPLE | {"source": "dreamt"}),
    ("model_choices", "../x", {"version": "../x"}),
    ("pins", "Eve", {"name": "Eve"}),
]


def test_the_hub_refuses_malformed_changes(chain, scale):
    accepted = []
    for change in MALFORMED:
        try:
            chain.insert_change(scale, *change)
            accepted.append(change)
        except (psycopg.errors.RaiseException, psycopg.DataError):
            pass
    assert accepted == []
    for subject, key, row in ("prices", "3001", PRICE), ("products", "5000", KALE), ("markdowns", "m", MARKDOWN):
        chain.insert_change(scale, subject, key, row)
    chain.insert_change(scale, "examples", EXAMPLE["id"], EXAMPLE)
    assert sync(scale).changes_received == 4


def test_bad_changes_in_the_log_are_skipped_and_block_nothing(chain, pair):
    one, two = pair
    for change in MALFORMED:
        chain.insert_change(None, *change)
    chain.insert_change(None, "prices", "3001", PRICE | {"amount": "x"}, time="infinity")
    edit(one, BANANA, price="2.00")
    sell(two, BANANA, None)
    sync(one, two)
    late = chain.add("Late")
    for store in one, two, late:
        assert read_selling_products(store) == [APPLE, replace(BANANA, price=2), *PRODUCTS[2:]]
        (alert,) = read_open_alerts(store)
        assert alert.kind == AlertKind.CHANGE_REFUSED
        assert 'prices 3001 by Eve was skipped: amount cannot be "x"' in alert.detail
        assert f"There are {len(MALFORMED) - 2} more" in alert.detail
        assert "Eve" not in {change.author for change in read_recent_changes(store, 100)}
    assert chain.query("SELECT count(*) FROM ledger") == [(2,)]


def test_a_column_that_a_change_lacks_gets_its_default(chain):
    chain.insert_change(None, "products", "5000", KALE)
    chain.insert_change(None, "prices", "5000", PRICE | {"product": "5000"})
    assert read_products(chain.add("One")) == [product("5000", "Kale", "1.00")]


def test_author_branch_and_time_come_from_the_login(chain, pair):
    one, two = pair
    chain.insert_change(one, "prices", "3001", PRICE, author="Kim (Two)", branch="Harbour", time="2099-01-01")
    ((author, branch, time),) = chain.query("SELECT author, branch, time FROM changes ORDER BY id DESC LIMIT 1")
    assert (author, branch) == ("Kim (One)", "High Street")
    assert time.replace(tzinfo=UTC) <= datetime.now(UTC)

    for branch in "Harbour", None:
        chain.insert_change(one, "markdowns", "m", MARKDOWN, branch=branch)
        chain.insert_change(one, "products", "4011", KALE | {"code": "4011", "sold_out": True}, branch=branch)
    sync(two)
    assert not any(listed.usual_price or listed.sold_out for listed in read_selling_products(two))


def test_another_branchs_price_is_refused_and_undone_and_later_changes_go_on(chain, pair):
    one, two = pair
    set_price(one, APPLE.code, Decimal("0.10"), "Kim", "Harbour")
    edit(one, BANANA, price="2.00")
    fingerprint = changes_fingerprint(one, "prices")
    with pytest.raises(UserError, match="only an office may set the prices of Harbour"):
        sync(one)
    sync(one, two)
    assert (price_of(two, APPLE), price_of(two, BANANA)) == ("3.99", "2.00")
    assert read_products(one, branch="Harbour") == read_products(two)
    assert changes_fingerprint(one, "prices") != fingerprint
    assert chain.query("SELECT kind, subject FROM alerts") == [("change_refused", "sent")]


def test_a_price_that_the_hub_refuses_does_not_stay_on_its_scale(chain, scale):
    with chain.connect() as owner:
        owner.execute("ALTER TABLE changes ADD CHECK (after ->> 'amount' <> '0.10' AND key <> '5000')")
    edit(scale, APPLE, price="0.10")
    add_products(scale, product("5000", "Kale", "3.00"))
    with pytest.raises(UserError, match="so it was undone"):
        sync(scale)
    assert read_products(scale) == list(PRODUCTS)
    assert alerts_of(scale) == [("change_refused", "sent")]


def test_commands_refuse_another_branch_before_changing_anything(pair, greengrocer):
    one, _harbour = pair
    (greengrocer.folder / "list.csv").write_text("code,name,price,per\n3001,Apples,0.10,kg\n5000,Kale,1.00,kg")
    fingerprint = changes_fingerprint(one, "products", "prices")
    for command in ("price", "Apples", "0.10"), ("import", "list.csv"):
        refusal = greengrocer.refusal("catalog", *command, "--branch", "harbour", "--store", one.folder)
        assert "Only an office may set the prices of Harbour" in refusal
    assert changes_fingerprint(one, "products", "prices") == fingerprint


def test_a_scale_changes_no_file_and_no_other_scales_alert(chain, pair):
    one, two = pair
    add_example(one, "a", APPLE)
    raise_alert(one, AlertKind.DISK_FULL, "")
    sync(one)
    before = chain.query("SELECT * FROM files"), chain.query("SELECT * FROM alerts")
    with chain.connect(two) as connection:
        for statement in (
            "DELETE FROM files",
            "UPDATE files SET data = ''",
            "INSERT INTO files VALUES ('../settings.toml', 0, '')",
            f"INSERT INTO alerts VALUES ('x', '{one.scale_id}', now(), 'call', '')",
            f"INSERT INTO alerts VALUES ('x', '{two.scale_id}', 'infinity', 'twin', '')",
            "UPDATE scales SET faults = '[1]'",
            "UPDATE scales SET synced = 'infinity'",
        ):
            with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.RaiseException)):
                connection.execute(statement)
        connection.execute("INSERT INTO files SELECT name, 1, 'more' FROM files")
        connection.execute("UPDATE alerts SET closed = now()")
    assert (chain.query("SELECT * FROM files"), chain.query("SELECT * FROM alerts")) == before


def test_a_malformed_entry_is_refused_and_later_sales_go_up(chain, scale):
    bad_columns = [{"unit": "sack"}, {"outcome": "gift"}, {"details": None}, {"total": Decimal(-1)}, {"kind": "refund"}]
    bad_details = [
        {"price": "x"},
        {"per": "sack"},
        {"name": None},
        {"tare": "NaN"},
        {"offered": [1]},
        {"offered": [["1"]]},
        {"tile_sizes": 4},
        {"tile_sizes": ["1"]},
    ]
    for fault in bad_columns:
        append_entries(scale, [make_sale_entries(scale, make_sale(BANANA), scale.now())[0] | fault])
    for fault in bad_details:
        entry = make_sale_entries(scale, make_sale(BANANA), scale.now())[0]
        append_entries(scale, [entry | {"details": entry["details"] | fault}])
    sell(scale, BANANA, None)
    with pytest.raises(HubError, match=r"malformed\. There are 10 more"):
        sync(scale)
    assert alerts_of(scale) == [("change_refused", "ledger")]
    assert review_sales(chain.office()).counted.labels == 1


def test_an_entry_with_an_impossible_time_is_refused(chain, scale):
    sell(scale, BANANA, None)
    sync(scale)
    columns = "kind, store, scale, sale, outcome, product, total, quantity, unit, details, previous_hash, hash"
    with chain.connect(scale) as connection:
        for values in "'infinity', day, 0", "time, 'infinity', 0", "time, day, 9999":
            copy = f"INSERT INTO ledger (uuid, time, day, utc_offset, {columns}) SELECT 'u', {values}, {columns}"
            with pytest.raises(psycopg.errors.RaiseException, match="malformed"):
                connection.execute(f"{copy} FROM ledger WHERE kind = 'sale'")


def test_a_scale_adds_its_own_sales_and_alters_none(chain, pair):
    one, other = pair
    sell(one, BANANA, None)
    sell(other, BANANA, None)
    sync(one, other)
    columns = "uuid, kind, store, scale, time, day, previous_hash, hash"
    with chain.connect(one) as connection:
        assert connection.execute("SELECT DISTINCT scale FROM ledger").fetchall() == [(one.scale_id,)]
        for statement in (
            "UPDATE ledger SET total = 1",
            "DELETE FROM ledger",
            "TRUNCATE ledger",
            "ALTER TABLE ledger DISABLE TRIGGER append_only",
            "UPDATE day_tallies SET total = 1",
            "SELECT * FROM day_tallies",
            "DELETE FROM changes",
            "UPDATE scales SET is_office = true",
            f"INSERT INTO senders VALUES (current_user, '{other.scale_id}')",
            f"INSERT INTO ledger ({columns}) VALUES ('u', 'sale', '', '{other.scale_id}', now(), now(), '', '')",
            "CREATE TABLE mine ()",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)


def test_a_scale_cannot_void_anothers_sale(pair):
    one, other = pair
    others_sale = sell(other, BANANA, None)
    sync(other)
    append_entries(one, make_void_entries(others_sale))
    with pytest.raises(HubError, match="another scale"):
        sync(one)


def test_not_even_the_owner_deletes_from_the_ledger(chain):
    with chain.connect() as owner, pytest.raises(psycopg.Error, match="append-only"):
        owner.execute("DELETE FROM ledger")


def test_the_details_of_alerts_are_in_the_staffs_language(chain, make_store, monkeypatch):
    monkeypatch.setattr(Localizer, "tr", lambda self, text, **values: f"[{self.language}] {text.format(**values)}")
    store = make_store(products=[product("101", "Kale", "2.00")], edit=with_settings(store={"language": "zh"}))
    join_hub(store, chain.url, "One")
    sync(store)
    chain.insert_change(None, "products", "00101", KALE | {"code": "00101"})
    chain.insert_change(None, "prices", "101", PRICE | {"product": "101", "currency": "USD"})
    sync(store)
    skipped, duplicate = (alert.detail for alert in read_open_alerts(store))
    assert "[zh] A change of prices 101 by Eve was skipped: [zh] its currency is not EUR." in skipped
    assert "[zh] 101 Kale was replaced by 00101 Kale." in duplicate
