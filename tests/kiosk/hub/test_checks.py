"""The hub refuses what is malformed or not a scale's to send, and a scale skips what an older hub let in."""

import hashlib
import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest
from psycopg.types.json import Json

from kiosk.errors import UserError
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.join import join_hub
from kiosk.hub.monitor import HubMonitor
from kiosk.i18n import Localizer
from kiosk.office.products import ProductDesk
from kiosk.reports.alert_text import describe_member
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from kiosk.storage.catalog import read_products, read_selling_products
from kiosk.storage.changes import changes_fingerprint, read_recent_changes
from kiosk.storage.ledger.entries import append_entries, make_sale_entries
from kiosk.storage.photos import read_examples
from testkit.hub import alerts_of, price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, product, with_settings
from testkit.sales import make_sale, review_sales, sell

PRICE = {"product": "3001", "amount": "1.00", "per": "kg", "currency": "EUR", "starts": None, "store": None}
# As the first release logged it, without the columns that have been added since.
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


@pytest.fixture
def pair(chain):
    return chain.add("One", products=PRODUCTS), chain.add("Two", "Harbour")


def set_price(store, chosen, amount, branch=None):
    ProductDesk(store, lambda: "Kim").set_price(chosen.code, Decimal(amount), branch)


def test_the_hub_refuses_malformed_changes(chain):
    scale = chain.add("One", products=PRODUCTS)
    accepted = []
    for change in MALFORMED:
        try:
            chain.log(scale, *change)
            accepted.append(change)
        except (psycopg.errors.RaiseException, psycopg.DataError):
            pass
    assert accepted == []
    for subject, key, row in ("prices", "3001", PRICE), ("products", "5000", KALE), ("markdowns", "m", MARKDOWN):
        chain.log(scale, subject, key, row)
    chain.log(scale, "examples", EXAMPLE["id"], EXAMPLE)
    assert sync(scale).changes_received == 4


def test_bad_changes_in_the_log_are_skipped_and_block_nothing(chain, pair):
    one, two = pair
    for change in MALFORMED:
        chain.log(None, *change)
    chain.log(None, "prices", "3001", PRICE | {"amount": "x"}, time="infinity")
    set_price(one, BANANA, "2.00")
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
    assert chain.ask("SELECT count(*) FROM ledger") == [(2,)]


def test_a_column_that_a_change_lacks_gets_its_default(chain):
    chain.log(None, "products", "5000", KALE)
    chain.log(None, "prices", "5000", PRICE | {"product": "5000"})
    assert read_products(chain.add("One")) == [product("5000", "Kale", "1.00")]


def test_author_branch_and_time_come_from_the_login(chain, pair):
    one, two = pair
    chain.log(one, "prices", "3001", PRICE, author="Kim (Two)", branch="Harbour", time="2099-01-01")
    ((author, branch, time),) = chain.ask("SELECT author, branch, time FROM changes ORDER BY id DESC LIMIT 1")
    assert (author, branch) == ("Kim (One)", "High Street")
    assert time.replace(tzinfo=UTC) <= datetime.now(UTC)

    for branch in "Harbour", None:
        chain.log(one, "markdowns", "m", MARKDOWN, branch=branch)
        chain.log(one, "products", "4011", KALE | {"code": "4011", "sold_out": True}, branch=branch)
    sync(two)
    assert [each for each in read_selling_products(two) if each.usual_price or each.sold_out] == []


def test_another_branchs_price_is_refused_and_undone_and_later_changes_go_on(chain, pair):
    one, two = pair
    set_price(one, APPLE, "0.10", "Harbour")
    set_price(one, BANANA, "2.00")
    stamp = changes_fingerprint(one, "prices")
    with pytest.raises(UserError, match="only an office may set the prices of Harbour"):
        sync(one)
    sync(one, two)
    assert (price_of(two, APPLE), price_of(two, BANANA)) == ("3.99", "2.00")
    assert read_products(one, branch="Harbour") == read_products(two)
    assert changes_fingerprint(one, "prices") != stamp
    assert chain.ask("SELECT kind, subject FROM alerts") == [("change_refused", "sent")]


def test_a_price_that_the_hub_refuses_does_not_stay_on_its_scale(chain):
    scale = chain.add("One", products=PRODUCTS)
    with chain.connect() as owner:
        owner.execute("ALTER TABLE changes ADD CHECK (after ->> 'amount' <> '0.10' AND key <> '5000')")
    set_price(scale, APPLE, "0.10")
    add_products(scale, product("5000", "Kale", "3.00"))
    with pytest.raises(UserError, match="so it was undone"):
        sync(scale)
    assert read_products(scale) == list(PRODUCTS)
    assert alerts_of(scale) == [("change_refused", "sent")]


def test_commands_refuse_another_branch_before_changing_anything(chain, pair, greengrocer):
    one, _ = pair
    (greengrocer.folder / "list.csv").write_text("code,name,price,per\n3001,Apples,0.10,kg\n5000,Kale,1.00,kg")
    stamp = changes_fingerprint(one, "products", "prices")
    for command in ("price", "Apples", "0.10"), ("import", "list.csv"):
        refusal = greengrocer.refusal("catalog", *command, "--branch", "harbour", "--store", one.folder)
        assert "Only an office may set the prices of Harbour" in refusal
    assert changes_fingerprint(one, "products", "prices") == stamp


def test_a_scale_changes_no_file_and_no_other_scales_alert(chain, pair):
    one, two = pair
    add_example(one, "a", APPLE)
    raise_alert(one, AlertKind.DISK_FULL, "")
    sync(one)
    before = chain.ask("SELECT * FROM files"), chain.ask("SELECT * FROM alerts")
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
    assert (chain.ask("SELECT * FROM files"), chain.ask("SELECT * FROM alerts")) == before


def test_the_hub_deletes_only_old_and_damaged_models(chain):
    scale = chain.add("One")
    manifest = json.dumps({"checksums": {"weights": hashlib.sha256(b"good").hexdigest()}}).encode()

    def send(version, weights):
        for name, data in ("weights", weights), ("manifest.json", manifest):
            connection.execute("INSERT INTO files VALUES (%s, 0, %s)", [f"models/{version}/{name}", data])

    def left_after(call):
        connection.execute(f"SELECT {call}")
        return sorted({name.split("/")[1] for (name,) in chain.ask("SELECT name FROM files")})

    with chain.connect(scale) as connection:
        for version in "a", "b", "c":
            chain.log(scale, "model_choices", version, {"version": version})
        send("a", b"good")
        send("b", b"good")
        assert left_after("prune_models()") == ["a", "b"]
        send("c", b"bad")
        assert left_after("prune_models()") == ["b", "c"]
        assert left_after("discard_damaged_model('b'), discard_damaged_model('c')") == ["b"]


def test_a_malformed_entry_is_refused_and_later_sales_go_up(chain):
    scale = chain.add("One", products=PRODUCTS)
    faults = [{"unit": "sack"}, {"outcome": "gift"}, {"details": None}, {"total": Decimal(-1)}, {"kind": "refund"}]
    bad_details = [
        {"price": "x"},
        {"per": "sack"},
        {"name": None},
        {"tare": "NaN"},
        {"offered": [1]},
        {"offered": [["1"]]},
    ]
    for fault in faults:
        append_entries(scale, [make_sale_entries(scale, make_sale(BANANA), scale.now())[0] | fault])
    for fault in bad_details:
        entry = make_sale_entries(scale, make_sale(BANANA), scale.now())[0]
        append_entries(scale, [entry | {"details": entry["details"] | fault}])
    sell(scale, BANANA, None)
    with pytest.raises(HubError, match=r"malformed\. There are 8 more"):
        sync(scale)
    assert alerts_of(scale) == [("change_refused", "ledger")]
    assert review_sales(chain.office()).counted.labels == 1

    columns = "kind, store, scale, sale, outcome, product, total, quantity, unit, details, previous_hash, hash"
    with chain.connect(scale) as connection:
        for values in "'infinity', day, 0", "time, 'infinity', 0", "time, day, 9999":
            copy = f"INSERT INTO ledger (uuid, time, day, utc_offset, {columns}) SELECT 'u', {values}, {columns}"
            with pytest.raises(psycopg.errors.RaiseException, match="malformed"):
                connection.execute(f"{copy} FROM ledger WHERE kind = 'sale'")


def test_status_shows_whatever_an_older_hub_stored(chain, greengrocer):
    scale = chain.add("One")
    with chain.connect() as owner:
        owner.execute("ALTER TABLE alerts DISABLE TRIGGER USER; ALTER TABLE scales DISABLE TRIGGER USER")
        owner.execute("UPDATE scales SET synced = '-infinity', faults = %s", [Json([1, ["PAPER_OUT"], {}])])
        adding = "INSERT INTO alerts (id, scale, time, kind, detail) VALUES ('x', %s, 'infinity', 'flood', 'Wet.')"
        owner.execute(adding, [scale.scale_id])
    with closing(Hub(scale.hub_url)) as hub:
        (member,) = HubMonitor(scale, hub).refresh()
    assert "flood: Wet." in " ".join(describe_member(member, in_detail=True))
    (status,) = greengrocer.json("hub", "status", "--store", scale.folder)
    assert (status["faults"], status["alerts"][0]["subject"]) == (["paper_out"], "flood")


@pytest.mark.parametrize("name, examples", [("Kale", ["00101"]), ("Leeks", [])])
def test_two_codes_with_one_number_become_the_later_product(chain, pair, name, examples):
    one, two = pair
    add_products(one, first := product("101", "Kale", "2.00"))
    add_example(one, "a", first)
    sell(one, first, None)
    add_products(two, later := product("00101", name, "1.50"))
    set_price(one, first, "2.20")
    sync(two, one, two)
    for store in one, two, chain.add("Late"):
        assert read_products(store) == [later, *PRODUCTS]
        assert [example.product for example in read_examples(store)] == examples
    for store in pair:
        (alert,) = read_open_alerts(store)
        assert (alert.kind, alert.detail) == ("duplicate_code", f"101 Kale was replaced by 00101 {name}.")
    assert [line.name for line in review_sales(one).products] == ["Kale"]


def test_a_store_that_joins_with_other_leading_zeros_takes_the_hubs_product(chain, make_store):
    first = chain.add("One", products=PRODUCTS)
    store = make_store(products=[replace(APPLE, code="03001", price=Decimal("2.50"))])
    with pytest.raises(UserError, match=r"03001: Apples at 2\.50/kg here, Apples at 3\.99/kg at the hub"):
        join_hub(store, chain.url, "Two", "Harbour")
    join_hub(store, chain.url, "Two", "Harbour", keeps_prices=True)
    sync(store, first)
    assert read_products(first) == list(PRODUCTS)
    assert read_products(store) == [replace(APPLE, price=Decimal("2.50")), *PRODUCTS[1:]]


def test_the_details_of_alerts_are_in_the_staffs_language(chain, make_store, monkeypatch):
    monkeypatch.setattr(Localizer, "tr", lambda self, text, **values: f"[{self.language}] {text.format(**values)}")
    store = make_store(products=[product("101", "Kale", "2.00")], edit=with_settings(store={"language": "zh"}))
    join_hub(store, chain.url, "One")
    sync(store)
    chain.log(None, "products", "00101", KALE | {"code": "00101"})
    chain.log(None, "prices", "101", PRICE | {"product": "101", "currency": "USD"})
    sync(store)
    skipped, duplicate = (alert.detail for alert in read_open_alerts(store))
    assert "[zh] A change of prices 101 by Eve was skipped: [zh] its currency is not EUR." in skipped
    assert "[zh] 101 Kale was replaced by 00101 Kale." in duplicate
