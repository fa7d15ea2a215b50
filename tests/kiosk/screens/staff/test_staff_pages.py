"""The staff's pages, through the real widgets. Each page that is passed is also checked for legibility."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from kiosk.demo.goods import empty_platter
from kiosk.labels.canvas import LabelCanvas
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.staff.navigator import StaffPage
from kiosk.selling.events import Pack
from kiosk.selling.view import Stage
from kiosk.staff.permissions import ALLOWED_ROLES, Permission
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger import record_sale
from kiosk.storage.photos import count_photos, read_examples
from kiosk.storage.pins import Person, Role, remove_person, set_pin
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, TOMATO
from testkit.sales import ledger_rows, make_sale, review_sales, sell

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("measured")]


def product_of(store, code):
    return next(product for product in read_products(store) if product.code == code)


def test_the_pin_guards_the_staff_screens_and_a_forgotten_login_ends(open_shop, monkeypatch):
    shop = open_shop()
    clerk = shop.clerk
    shop.tap(shop.screen.header.staff)
    clerk.enter("9999")
    assert clerk.message == "That PIN is wrong."
    assert not clerk.find("Teach")
    assert not shop.screen.isVisible()
    clerk.enter("1234")
    clerk.press("People", "Add a person")
    clerk.enter("Kim")
    clerk.press("Staff")
    clerk.enter("5678", "5679")
    assert clerk.message == "That is not the same PIN."
    clerk.enter("5678")
    clerk.press("Log out")
    assert shop.screen.isVisible()

    clerk.log_in("5678", "Kim")
    assert clerk.find("Teach")
    for caption in ("People", "Set-up", "Leave to the desktop"):
        assert not clerk.find(caption)
    monkeypatch.setattr(StaffPage, "idle_timeout", 0.1)
    shop.until(shop.screen.isVisible)
    assert clerk.screen.session.person is None


@pytest.mark.parametrize("caption", ["Leave to the desktop", "Set-up"])
def test_a_menu_that_still_shows_a_manager_s_item_does_not_let_staff_leave_the_kiosk(open_shop, monkeypatch, caption):
    exits = []
    monkeypatch.setattr("kiosk.screens.staff.home.exit_event_loop", exits.append)
    clerk = open_shop().clerk
    clerk.log_in()
    clerk.press(caption)
    assert len(exits) == 1
    clerk.screen.session.person = Person("Kim", Role.STAFF)
    clerk.press(caption)
    assert len(exits) == 1
    assert clerk.message == "Only a manager may do that."


def test_pre_packing_does_not_start_without_its_permission(open_shop, monkeypatch):
    clerk = open_shop().clerk
    clerk.log_in()
    clerk.press("Pre-packing", "Product", "Tomatoes")
    monkeypatch.delitem(ALLOWED_ROLES, Permission.PRE_PACK)
    clerk.press("Start")
    assert clerk.page.title == "Pre-packing"
    assert clerk.message == "Only a manager may do that."


def test_the_full_screen_does_not_close_without_the_pin(open_shop):
    window = open_shop().kiosk.window
    window.show_locked_full_screen()
    assert not window.close()
    assert (window.isFullScreen(), window.staff.page.title) == (True, "Staff")


def test_a_call_shows_at_the_kiosk_and_in_the_office_until_it_is_answered(open_shop, open_office):
    shop = open_shop()
    office = open_office(shop.store)
    shop.printer.fault = "paper_out"
    shop.wait_for_words("out of labels")
    shop.tap(shop.screen.message.call)
    shop.wait_for_words("Staff have been called")
    office.until(lambda: "A shopper is calling" in office.texts)
    office.log_in()
    office.press("A shopper is calling")
    assert "out of labels" in office.items[0].remark
    office.tap(office.page.rows.cells[0])
    office.press("Resolved")
    shop.wait(lambda view: not view.calling)
    for calling in True, False:
        shop.go(BarKey.CALL)
        office.until(lambda calling=calling: office.screen.alert.isVisible() is calling)


def test_morning_prices_reach_the_kiosk_and_are_logged(open_shop, open_office):
    shop = open_shop()
    office = open_office(shop.store)
    office.log_in()
    office.press("Prices and products", "€3.99/kg")
    office.enter("0")
    assert office.message.startswith("the price is zero")
    office.enter("429")
    office.press("No", "€3.99/kg")
    office.enter("4.29")
    office.tap(office.page.rows.cells[1].switch)
    shop.wait(lambda view: view.products[APPLE.code].price == Decimal("4.29") and BANANA.code not in view.products)
    office.press("Undo")
    shop.wait(lambda view: BANANA.code in view.products)

    office.press("Starts: now")
    office.enter(f"{shop.store.local(datetime.now(UTC) + timedelta(hours=2)):%H:%M}")
    office.press("€0.99/kg")
    office.enter("1.09")
    assert product_of(shop.store, CARROT.code) == CARROT
    assert read_products(shop.store, datetime.now(UTC) + timedelta(hours=3))[3].price == Decimal("1.09")
    office.press("Back", "Change log")
    latest = office.items[:4]
    assert [item.title for item in latest] == [
        "Carrots: €1.09/kg, scheduled",
        "Bananas: in stock",
        "Bananas: sold out",
        "Apples: €4.29/kg",
    ]
    assert all(item.remark.endswith("· manager") for item in latest)


def test_every_field_of_a_product_by_touch(clerk, store):
    clerk.press("Prices and products", "Search")
    clerk.keys("caro")
    clerk.press("Carrots", "Name", "Clear")
    clerk.keys("Mo")
    clerk.press("ö")
    clerk.enter("hren (Bio)")
    clerk.press("Second name", "拼音")
    clerk.keys("youjihuluobo")
    clerk.press("有机", "胡萝卜", "Done", "Category", "Another…")
    clerk.enter("Roots")
    for field, text in ("Tare", "12"), ("Shelf life", "7"), ("Till code", "1234567"), ("Till code", "77"):
        clerk.press(field)
        clerk.enter(text)
    clerk.press("Price", "Price a piece")
    clerk.enter("0.49")
    edits = {
        "second_name": "有机胡萝卜",
        "category": "Roots",
        "tare_grams": 12,
        "shelf_life_days": 7,
        "till_code": "77",
    }
    assert product_of(store, CARROT.code) == replace(
        CARROT, name="Möhren (Bio)", price=Decimal("0.49"), per="each", **edits
    )


def test_a_new_product_is_taught_on_the_platter_and_then_offered(open_shop):
    shop = open_shop(camera="kiwifruit")
    clerk = shop.clerk
    clerk.log_in()
    clerk.press("Teach", "Add a new product, and teach it")
    clerk.enter("Zorb")
    clerk.press("Price per kg")
    clerk.enter("6.50", "4011")
    assert "belongs to Bananas" in clerk.message
    clerk.enter("8")
    shop.pause(0.7)
    assert clerk.page.shots.taken == []  # nothing is on the scale
    shop.put("0.300")
    for seed in range(7):
        if seed == 4:
            clerk.press("It is in a bag")
        shop.camera.scene = scene("kiwifruit", seed, 1 + seed % 3)
        shop.until(lambda seed=seed: len(clerk.page.shots.taken) == seed + 1)
    clerk.press("Log out")
    assert "These shots have not been learned yet." in clerk.texts
    clerk.press("Stay here", "Learn now")
    shop.camera.scene = scene("kiwifruit", 9, 2)
    clerk.until(lambda: "Recognised: Zorb" in clerk.texts)
    clerk.press("Done", "See and delete photos", "Zorb")
    clerk.tap(clerk.page.grid.cells[0])
    clerk.press("Delete", "Delete", "Log out")
    assert count_photos(shop.store) == {"8": 6}
    shop.put("0.000")
    shop.wait(lambda _: shop.kiosk.inference.recogniser.classifier.lda.photos.any())
    assert shop.put("0.500").suggestions[0].product.name == "Zorb"


def test_teaching_from_a_stick_and_the_queue_of_doubtful_sales(clerk, store, home, backbone):
    save_scenes(home / "stick/4011", "banana", [1, 2])
    (home / "stick/4011/broken.jpg").write_bytes(b"no")
    clerk.press("Teach", "Teach many from a folder", "Home folder", "stick", "Take this folder")
    assert [item.value or item.title for item in clerk.items] == ["2", "0", "broken.jpg"]
    for pixels in scene("apple", 1), empty_platter():
        sell(store, CARROT, pixels)
    learn_from_sales(Fitter(store, backbone))
    clerk.until(lambda: len(clerk.screen.session.snapshot.index.doubtful) == 2)
    clerk.home()
    clerk.press("Doubtful sales", "It is something else", "Apples", "Discard the photo")
    from_sales = [example for example in read_examples(store) if example.product != BANANA.code]
    assert [(example.product, example.source) for example in from_sales] == [(APPLE.code, "accepted")]


def test_a_markdown_in_steps_shows_at_the_kiosk_and_is_ended(open_shop):
    shop = open_shop(products=[replace(product, category="Fruit") for product in (APPLE, BANANA)])
    clerk = shop.clerk
    now = shop.store.local(datetime.now(UTC))
    clerk.log_in()
    clerk.press("Markdowns", "A category", "Fruit")
    clerk.enter("7折")
    clerk.press("Add a step")
    clerk.enter(f"{now + timedelta(hours=1):%H:%M}", "50%")
    clerk.press("Until")
    clerk.enter(f"{now + timedelta(hours=2):%H%M}")
    clerk.press("Repeat", "Save")
    rows = {row.item.value: row for row in clerk.page.rows.cells}
    assert rows.keys() == {"−30%", "−50%"}
    shop.wait(lambda view: view.products[APPLE.code].price == Decimal("2.79"))
    clerk.tap(rows["−30%"])
    clerk.press("End it")
    shop.wait(lambda view: view.products[APPLE.code].usual_price is None)


def test_pre_packing_and_relabelling(open_shop, monkeypatch):
    written = []
    draw_text = LabelCanvas.text

    def record_text(canvas, text, *args, **kwargs):
        written.append(text)
        return draw_text(canvas, text, *args, **kwargs)

    monkeypatch.setattr(LabelCanvas, "text", record_text)
    shop = open_shop()
    clerk = shop.clerk
    packed_on = date(2026, 12, 31)
    old = record_sale(shop.store, replace(make_sale(TOMATO, "1.120"), pack=Pack(packed=packed_on)), datetime.now(UTC))
    clerk.log_in()
    clerk.press("Pre-packing", "Product", "Tomatoes")
    shop.put("0.012")
    clerk.press("Weigh the empty tray", "Start")
    for weight in "0.512", "0.762":
        shop.put("0.000")
        shop.scale.kilograms = weight
        shop.wait(lambda view: view.stage is Stage.DONE and view.is_loaded)
    shop.put("0.000")
    clerk.press("Done", "Relabel")
    shop.put("1.118")
    clerk.until(lambda: clerk.items[0].title == "1.000 kg")
    shop.pause(0.1)
    clerk.tap(clerk.page.rows.cells[0])
    shop.wait_for_label()
    clerk.press("Log out")
    shop.put("0.000")
    shop.put("0.300")
    shop.pause(1)
    summary = review_sales(shop.store)
    assert shop.totals == [Decimal("1.15"), Decimal("1.73"), Decimal("2.30")]
    assert (summary.counted.labels, summary.prepacks.counted.labels) == (0, 3)
    assert summary.prepacks.counted.total == Decimal("5.18")
    assert [(row.sale, row.outcome) for row in ledger_rows(shop.store) if row.kind == "void"] == [(old, "relabelled")]
    assert [text for text in written if text.startswith("Packed")][-1] == "Packed 31/12/2026"


def test_an_import_asks_about_the_till_s_words_and_shows_its_changes(clerk, store, home):
    (home / "till.csv").write_bytes(
        "Intern;Nom;VK brutto;Unité\n4011;Pêche;2,49;kg\n7;Radis;1,00;Bte\n".encode("cp1252")
    )
    clerk.press("Price lists", "Import a price list", "Home folder", "till.csv")
    assert not clerk.page.buttons[2].isEnabled()
    clerk.press("Intern")
    clerk.tap(clerk.page.rows.cells[0])  # asks what "Bte" is
    clerk.press("Price a piece")
    assert [item.title for item in clerk.items] == ["4011 Pêche", "7 Radis"]
    assert "5.32 → 2.49" in clerk.items[0].remark
    assert read_products(store) == list(PRODUCTS)
    clerk.press("Import")
    assert (product_of(store, "4011").price, product_of(store, "7").per) == (Decimal("2.49"), "each")


def test_pictures_the_export_and_the_watched_folder_take_a_chosen_folder(clerk, store, home):
    (photo,) = save_scenes(home, "apple", [1])
    photo.rename(home / "3001.jpg")
    clerk.press("Price lists", "Pictures from a folder", "Home folder", "Take this folder", "Back")
    assert product_of(store, APPLE.code).picture
    clerk.press("Export the price list", "Home folder", "Take this folder")
    assert len(list(home.glob("prices-*.xlsx"))) == 1
    clerk.press("Watched folder", "Choose a folder", "Home folder", "Take this folder")
    assert f'folder = "{home}"' in store.paths.settings.read_text()


def test_a_refused_list_says_why_in_the_clerk_s_language(clerk, store, home):
    (home / "till.csv").write_text("code,price\n3001,0\n")
    raise_alert(store, AlertKind.IMPORT_REFUSED, str(home / "till.csv"))
    clerk.until(clerk.screen.alert.isVisible)
    clerk.tap(clerk.screen.alert)
    clerk.tap(clerk.page.rows.cells[0])
    clerk.press("Show why")
    expected = {"en": "line 2: the price is zero", "zh": "第 2 行：价格为零"}
    assert clerk.items[0].title.startswith(expected[clerk.screen.navigator.language])


@pytest.mark.parametrize(
    "revoke",
    [lambda store: remove_person(store, "Kim"), lambda store: set_pin(store, "5678", Person("Kim", Role.STAFF))],
    ids=["removed", "demoted"],
)
def test_a_manager_who_is_removed_or_demoted_elsewhere_is_logged_out(store, open_office, qtbot, revoke):
    set_pin(store, "1234")
    set_pin(store, "5678", Person("Kim", Role.MANAGER))
    clerk = open_office(store)
    clerk.log_in("5678", "Kim")
    assert clerk.screen.session.is_allowed(Permission.VIEW_SALES)
    revoke(store)
    qtbot.waitUntil(lambda: clerk.screen.session.person is None, timeout=30_000)
    assert not clerk.screen.session.is_allowed(Permission.VIEW_SALES)
