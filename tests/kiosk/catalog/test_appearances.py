from dataclasses import replace

import pytest

from kiosk.catalog import appearances
from kiosk.catalog.appearances import compute_coverage, group_by_appearance, kind_of, with_kind
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.table import all_kinds
from kiosk.catalog.lookup import ProductIndex
from kiosk.catalog.pictures import DRAWINGS, find_drawing
from kiosk.errors import UserError
from testkit.products import product


def products(*names, **looks_like):
    return [product(str(code), name, "1", looks_like=looks_like.get(name, "")) for code, name in enumerate(names)]


def groups(listed):
    return [[each.name for each in group] for group in group_by_appearance(listed, "en")]


def test_only_organic_grower_and_offer_share_an_appearance():
    listed = products("Bananen", "Bio-Bananen", "冬笋", "雷笋", "菜心", "菜心（特价）", "Milk", "Organic Milk")
    assert groups(listed) == [
        ["Bananen", "Bio-Bananen"],
        ["冬笋"],
        ["雷笋"],
        ["菜心", "菜心（特价）"],
        ["Milk"],
        ["Organic Milk"],
    ]


def test_staff_can_join_and_part_products():
    assert groups(products("Leek", "Kale", "Mix", Mix="1", Kale="0")) == [["Leek", "Kale", "Mix"]]
    assert groups(products("Leek", "Kale", Leek="1", Kale="0")) == [["Leek", "Kale"]]
    assert groups(products("Bananen", "Biobananen", Biobananen="1")) == [["Bananen"], ["Biobananen"]]


def test_staff_can_correct_a_kind():
    (special,) = products("House special")
    assert not compute_coverage([special], "en", {})[0].recognised
    assert compute_coverage([special], "en", {"0": 3})[0].recognised
    assert kind_of(with_kind(special, "Lauch", "de"), "de").id == "leek"
    assert kind_of(with_kind(replace(special, name="Leek"), "none", "en"), "en") is None
    with pytest.raises(UserError, match="not a kind"):
        with_kind(special, "bicycle", "en")


def test_products_are_found_as_folders_are_named():
    index = ProductIndex(
        [product("00101", "Red Bell Pepper", "1"), product("2", "Pêche", "1"), product("3", "Peche", "1")]
    )
    assert {index.find(name).code for name in ("00101", "101", "red-bell_pepper", "00101 Red Bell Pepper")} == {"00101"}
    assert index.find("Pe\u0302che").code == "2"
    with pytest.raises(UserError, match="fits the products 2, 3"):
        index.find("PECHE")


def test_drawings_are_of_kinds_and_never_of_the_wrong_colour():
    assert {path.stem for path in DRAWINGS.iterdir()} <= all_kinds().keys()
    assert find_drawing(match_kind("Green bell peppers")).stem == "bell-pepper"
    assert find_drawing(match_kind("Purple potatoes")) is None


def test_names_read_the_same_from_the_cache_and_after_damage_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    names = [
        f"{prefix}{kind.names['en'][0]}" for kind in list(all_kinds().values())[:80] for prefix in ("", "Organic ")
    ]
    products, found = [product(str(code), name, "1.00") for code, name in enumerate(names)], []
    for damage in False, True, False:
        monkeypatch.setattr(appearances, "_readings", {})
        found.append(appearances.group_by_appearance(products, "en"))
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert files
        if damage:
            for file in files:
                file.write_text("[[")
    assert found[0] == found[1] == found[2] and len(found[0]) < 90
