import ast
from datetime import date
from decimal import Decimal
from string import Formatter

import pytest
from babel.messages.pofile import read_po

from kiosk.errors import UserError, joined, say
from kiosk.selling.notices import Notice
from kiosk.wording import LANGUAGES, STAFF_LANGUAGES, Wording
from tests.helpers import ROOT, product, setting

DAY = date(2030, 1, 31)


def test_money_weights_and_dates_follow_the_locale(make_store):
    wording = Wording(make_store(edit=lambda text: text.replace("en_IE", "de_DE")).settings, "en")
    assert wording.money(Decimal("1250.00")) == "1.250,00\u00a0€"
    assert wording.weight(Decimal("0.500")) == "0,500 kg"
    assert wording.date(DAY) == "31.01.2030"
    assert wording.notice(Notice.TOO_LIGHT) == "Too light. The minimum is 40\u00a0g."
    assert all(map(wording.notice, Notice))


def templates():
    """What shoppers read, and what only staff do."""
    shoppers, staff = {"English"}, set()
    for file in (ROOT / "kiosk").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
                name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
                if name in ("tr", "say"):
                    (staff if name == "say" or file.parent.name in ("staff", "manager", "setup") else shoppers).add(
                        node.args[0].value
                    )
    return shoppers, staff - shoppers


@pytest.mark.parametrize("name", [*LANGUAGES[1:], *(f"staff/{each}" for each in STAFF_LANGUAGES[1:])])
def test_translations_are_complete(name):
    def fields(text):
        return {field for _, field, _, _ in Formatter().parse(text) if field}

    with (ROOT / f"kiosk/translations/{name}.po").open("rb") as file:
        translated = {message.id: message.string for message in read_po(file) if message.id}
    assert translated.keys() == templates()["staff" in name]
    assert all(text and fields(text) == fields(english) for english, text in translated.items())


def test_an_error_is_translated_with_all_its_parts(store):
    error = UserError(
        joined(
            "\n",
            [say("{place}: {cause}", place=say("line {line}", line=3), cause=say("the price is zero")), "{as typed}"],
        )
    )
    assert str(error) == "line 3: the price is zero\n{as typed}"
    assert Wording(store.settings, "zh", for_staff=True).said(error) == "第 3 行：价格为零\n{as typed}"


@pytest.mark.parametrize(
    ("language", "per", "expected"),
    [("zh", "500g", "€2.00/斤"), ("de", "each", "€2.00/Stück"), ("fr", "100g", "€2.00/100g"), ("es", "lb", "€2.00/lb")],
)
def test_a_price_is_per_what_the_product_says(store, language, per, expected):
    assert Wording(store.settings, language).unit_price(product("1", "Any", "2.00", per)) == expected


def test_a_second_name_is_for_those_who_read_its_language(make_store):
    settings = make_store(edit=setting(store={"language": "de", "second_language": "zh"})).settings
    apples = product("1", "Äpfel", "2.00", second_name="苹果")
    assert [Wording(settings, each).names(apples)[0] for each in ("de", "zh", "fr")] == ["Äpfel", "苹果", "Äpfel"]
