"""Products are grouped by how they look, and staff can correct the groups and kinds."""

from dataclasses import replace

import pytest

from kiosk.catalog import appearances
from kiosk.catalog.appearances import DRAWINGS, compute_coverage, find_drawing, group_by_appearance, kind_of, with_kind
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.table import all_kinds
from kiosk.errors import UserError
from testkit.products import product


def products(*names, **looks_like):
    return [product(str(code), name, "1", looks_like=looks_like.get(name, "")) for code, name in enumerate(names)]


def groups(listed):
    return [names_of(group) for group in group_by_appearance(listed, "en")]


def names_of(group):
    return [member.name for member in group]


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


def test_names_read_the_same_from_the_cache_and_after_damage_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    names = [kind.names["en"][0] for kind in all_kinds().values()][:80]
    listed = products(*names, *(f"Organic {name}" for name in names))

    def group_as_a_new_process():
        monkeypatch.setattr(appearances, "_name_matches", {})
        return group_by_appearance(listed, "en")

    computed = group_as_a_new_process()
    assert len(computed) < 90
    assert group_as_a_new_process() == computed

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    for file in files:
        file.write_text("[[")
    assert group_as_a_new_process() == computed


def test_drawings_are_of_kinds_and_never_of_the_wrong_colour():
    assert {path.stem for path in DRAWINGS.iterdir()} <= all_kinds().keys()
    assert find_drawing(match_kind("Green bell peppers")).stem == "bell-pepper"
    assert find_drawing(match_kind("Purple potatoes")) is None
