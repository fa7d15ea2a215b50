"""Shoppers find products by name, pinyin and typo, with look-alikes together."""

import tomllib

import pytest

from kiosk.catalog.cells import HAS_HAN
from kiosk.catalog.search import ShopperCatalog, distinguishing_words
from kiosk.settings.file import new_settings_text
from kiosk.settings.schema import Settings
from testkit.products import product

NAMES = [
    *("韭菜", "韭菜花", "卷心菜", "长茄子", "绿豆芽", "有机香蕉", "冬笋", "胡萝卜"),
    *("Pêches jaunes", "Rispentomaten", "Möhren", "Granny Smith", "Jalapeño Peppers"),
    *("Bananas", "Organic Bananas", "Broccoli", "Bok choy", "Cauliflower"),
]


def name_of(code):
    return NAMES[int(code) - 4000]


@pytest.fixture(scope="module")
def catalog():
    settings = Settings.model_validate(tomllib.loads(new_settings_text("cn", "Shop")))
    return ShopperCatalog(
        [product(str(4000 + index), name, "1.00") for index, name in enumerate(NAMES)], settings.store
    )


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        *((typed, "韭菜") for typed in ("jc", "jiucai", "jiu cai", "jiuc", "JC", "韭", "jiucia", "chives", "4000")),
        ("changqiezi", "长茄子"),
        ("cqz", "长茄子"),
        ("lvdou", "绿豆芽"),
        ("ludouya", "绿豆芽"),
        ("xiangjiao", "有机香蕉"),
        ("xj", "有机香蕉"),
        ("sun", "冬笋"),
        ("hlb", "胡萝卜"),
        ("peche", "Pêches jaunes"),
        ("tomate", "Rispentomaten"),
        ("moehren", "Möhren"),
        ("mohre", "Möhren"),
        ("smith gr", "Granny Smith"),
        ("grannysm", "Granny Smith"),
        ("jalapeno", "Jalapeño Peppers"),
        ("bananna", "Bananas"),
        ("bnaana", "Bananas"),
        ("org ban", "Organic Bananas"),
        ("brocolli", "Broccoli"),
        ("colliflower", "Cauliflower"),
        ("blumenkohl", "Cauliflower"),
        ("bo", "Bok choy"),
    ],
)
def test_the_product_that_is_meant_comes_first(catalog, typed, first):
    codes = catalog.search.find(typed, pinyin_first=bool(HAS_HAN.match(first)))
    assert name_of(codes[0]) == first


@pytest.mark.parametrize("typed", ["", "  ", "qqqq", "([*", "9"])
def test_empty_or_unknown_text_finds_nothing(catalog, typed):
    assert catalog.search.find(typed) == []


def test_look_alikes_are_listed_together(catalog):
    listed = [name_of(code) for code in catalog.list_codes(by_second_name=False, category=None)]
    assert listed[:5] == ["Bananas", "Organic Bananas", "Bok choy", "Broccoli", "Cauliflower"]


@pytest.mark.parametrize(
    ("name", "other", "expected"),
    [
        ("Organic Bananas", "Banana", "Organic"),
        ("Bananas", "Organic Bananas", ""),
        ("Bio-Bananen", "Bananen", "Bio"),
        ("有机香蕉", "香蕉", "有机"),
        ("Leeks (Hill Farm)", "Leeks (Vale Farm)", "Hill"),
    ],
)
def test_what_tells_look_alikes_apart(name, other, expected):
    assert distinguishing_words(name, [other]) == expected


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("pflaumen", ["Pflaumentomaten", "Zwetschgen"]),
        ("weintrauben", ["Tafeltrauben hell"]),
        ("pilze", ["Pfifferlinge"]),
        ("kürbis", ["Hokkaidokürbis", "Butternut"]),
        ("apfel", ["Äpfel Elstar", "Bio Äpfel Elstar", "Äpfel Jonagold"]),
    ],
)
def test_everyday_german_words_find_their_products(typed, expected):
    names = "Zwetschgen, Pflaumentomaten, Tafeltrauben hell, Butternut, Hokkaidokürbis"
    names += ", Äpfel Jonagold, Äpfel Elstar, Bio Äpfel Elstar"
    products = [product(str(code), name, "1.00") for code, name in enumerate(names.split(", "))]
    products.append(product("8", "Pfifferlinge", "1.00", category="Frische Pilze"))
    store = Settings.model_validate(tomllib.loads(new_settings_text("eu", "Shop").replace('"en"', '"de"'))).store
    assert [products[int(code)].name for code in ShopperCatalog(products, store).find_codes(typed, False)] == expected
