"""A price that may be for a whole pack is asked about, and a column of stock is not."""

import pytest

from kiosk.errors import UserError
from testkit.price_lists import brief, read_list
from testkit.products import product

LEMON = product("3", "Lemons", "0.90", "each")
POTATOES = product("3", "Potatoes", "1.80", "kg")


@pytest.mark.parametrize("present", [[], [LEMON]], ids=["new", "known"])
@pytest.mark.parametrize(
    ("title", "count"),
    [
        ("Pack", "3"),
        ("VPE", "3.0"),
        ("Pack qty", "24 pcs"),
        ("Units per case", "4x12"),
        ("Size", "pack of 4"),
        ("Inhalt", "6 x 125 g"),
        ("规格", "3个装"),
        ("Qty", "3"),
        ("Stückzahl", "6"),
        ("Multiple", "3"),
        ("Vendu par", "3"),
        ("Kiszerelés", "3 pcs"),
        ("Kiszerelés", "3 db"),
        ("Kiszerelés", "3"),
        ("Balení", "36ks"),
        ("备注", "3根"),
    ],
)
def test_the_price_of_a_piece_beside_a_count_needs_an_answer(title, count, present):
    content = f"code;name;{title};price;unit\n3;Lemons;{count};0.99;each"
    with pytest.raises(UserError, match=f'may be for the whole amount.*--column "{title}=ignore"'):
        read_list(content, present=present)
    changes = read_list(content, present=present, columns={title: "ignore"})
    assert brief(changes.added + changes.changed) == ["3 Lemons 0.99/each"]


@pytest.mark.parametrize("price", ["0.99;pack", "0.99/pack;each"])
def test_a_row_can_say_that_its_price_is_for_the_pack(price):
    assert brief(read_list(f"code;name;Pack;price;unit\n3;Lemons;3;{price}").added) == ["3 Lemons 0.99/pack"]


@pytest.mark.parametrize(
    ("title", "amount"),
    [
        ("Pack", "5"),
        ("Pack size (kg)", "2,5"),
        ("Inhalt (g)", "500"),
        ("Menge", "500 g"),
        ("Qty", "25 kg"),
        ("Qty", "5"),
        ("Kiszerelés", "10"),
        ("Notes", "2 kg bag"),
    ],
)
def test_a_price_by_weight_beside_an_amount_needs_an_answer_unless_it_names_its_unit(title, amount):
    with pytest.raises(UserError, match=f'--column "{title[:4]}.*=ignore"'):
        read_list(f"code;{title};price\n3;{amount};3.99", present=[POTATOES])
    changes = read_list(f"code;{title};price/kg\n3;{amount};3.99", present=[POTATOES])
    assert brief(changes.changed) == ["3 Potatoes 3.99/kg"]


@pytest.mark.parametrize(
    ("title", "of_lemons", "of_leeks"),
    [
        ("Qty", "0", "40"),
        ("Quantity", "0", "6"),
        ("Menge", "1400", "17 kg"),
        ("数量", "12.5", "37.5"),
        ("Supplier", "3", "3"),
        ("Lieferantennummer", "3", "3"),
        ("供应商编号", "3", "3"),
        ("MwSt", "7", "7"),
        ("Delivery date", "4 Jan", "4 Jan"),
        ("Készlet", "17", "140"),
        ("Vonalkód", "5991234567890", "5991234567891"),
        ("Szavatosság", "3 days", "5 days"),
        ("Kiszerelés", "1 db", "3 db"),
        ("Stock", "3", "6"),
        ("Qty on hand", "3", "6"),
        ("Case cost", "9", "6"),
        ("Pack date", "2030-01-31", ""),
        ("Notes", "3 boxes left", "10 kg left"),
        ("Dept", "2", "3"),
        ("库存", "3个", "5公斤"),
        ("Pack", "1", "1"),
        ("Size", "120 g", "88"),
        ("Weight (g)", "120", ""),
    ],
)
def test_the_stock_a_grade_or_the_weight_of_a_piece_needs_no_answer(title, of_lemons, of_leeks):
    content = f"code;name;price;unit;{title}\n3;Lemons;0.99;each;{of_lemons}\n4;Leek;2.49;kg;{of_leeks}"
    assert brief(read_list(content).added) == ["3 Lemons 0.99/each", "4 Leek 2.49/kg"]


def test_a_quantity_that_is_mostly_one_is_no_stock():
    with pytest.raises(UserError, match=r"list.csv:\n  line 4: the price may be for the whole amount"):
        read_list("code;name;Qty;price\n1;Mango;1;1.49\n2;Melon;;2.49\n3;Eggs;30;6.90", per="each")


@pytest.mark.parametrize("title", ["Qty", "Kiszerelés"])
def test_packs_whose_counts_look_like_stock_are_asked_about(title):
    content = f"code;name;price;{title}\n1;Lemons;0.99;3\n2;Water;7.90;24\n3;Eggs;6.90;30"
    with pytest.raises(UserError, match=f'(?s)line 2: .*"{title}=ignore".*line 3: .*line 4: '):
        read_list(content, per="each")
    assert len(read_list(content, per="each", columns={title: "ignore"}).added) == 3


def test_a_title_that_goes_with_stock_settles_a_quantity_but_the_stock_itself_does_not():
    content = "code;name;price;Qty;{}\n1;Lemons;0.99;3;5\n3;Eggs;6.90;30;5"
    assert len(read_list(content.format("Reorder level"), per="each").added) == 2
    with pytest.raises(UserError, match='whole amount under "Qty"'):
        read_list(content.format("Stock"), per="each")


def test_row_numbers_are_no_packs():
    assert len(read_list("Sorszám;code;name;price\n1;7;Mango;1.49\n2;9;Melon;2.49", per="each").added) == 2


def test_what_looks_like_stock_is_refused_if_a_known_piece_now_costs_about_as_much_as_that_many():
    with pytest.raises(UserError, match="line 2: the price may be for the whole amount"):
        read_list("code;name;Qty;price;Reorder\n3;Lemons;3;2.49\n4;Eggs;30;6.90", present=[LEMON], per="each")


def test_a_name_may_hold_a_pack_but_not_an_offer():
    assert read_list("code;name;price\n3;Lemons 3 pack;1.49", present=[LEMON]).changed
    with pytest.raises(UserError, match="may be for several; give the name and the price of one"):
        read_list("code;name;price\n3;LEMONS 3 FOR;1.49", present=[LEMON])


def test_a_weight_in_a_heading_is_the_unit_only_after_per():
    content = "code;name;price\nPotatoes {}\n3;Potatoes;0.90"
    with pytest.raises(UserError, match='may be for "Potatoes 500 g" and not per kg'):
        read_list(content.format("500 g"), present=[POTATOES])
    assert brief(read_list(content.format("per 500 g"), present=[POTATOES]).changed) == ["3 Potatoes 0.90/500g"]


@pytest.mark.parametrize(
    ("region", "per", "rows"),
    [
        ("eu", "kg", "3;Grapes (half kilo);1.50"),
        ("eu", "kg", "3;Erdbeeren Pfund;1.50"),
        ("eu", "kg", "Kräuter im Bund\n3;Dill;1.50"),
        ("cn", "500g", "3;橘子三斤;1.50"),
        ("cn", "500g", "3;苹果(公斤);1.50"),
        ("cn", "500g", "3;苹果;1.50;公斤价"),
        ("us", "lb", "3;Apples EA;1.50"),
        ("us", "lb", "3;Potatoes 5#;1.50"),
        ("us", "each", "3;Onions LB;1.50"),
    ],
)
def test_a_unit_is_not_assumed_against_a_name_a_heading_or_a_remark(region, per, rows):
    content = f"code;name;price;notes\n{rows}"
    for known_or_given in {"present": [product("3", "Old name", "1.40", per)]}, {"per": per}:
        with pytest.raises(UserError, match="give this row its own unit"):
            read_list(content, region, **known_or_given)


@pytest.mark.parametrize(
    ("region", "per", "name"),
    [
        ("us", "lb", "Onions LB"),
        ("cn", "500g", "红富士80#"),
        ("cn", "500g", "苹果一斤"),
        ("eu", "each", "Berries 125 g"),
    ],
)
def test_a_name_that_fits_the_assumed_unit_is_read(region, per, name):
    assert brief(read_list(f"code;name;price\n3;{name};1.50", region, per=per).added) == [f"3 {name} 1.50/{per}"]
