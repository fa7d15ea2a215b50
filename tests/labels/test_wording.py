from datetime import date
from decimal import Decimal
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from kiosk.selling.notices import Notice
from kiosk.wording import LANGUAGES, Wording
from tests.helpers import ROOT

DAY = date(2030, 1, 31)


def test_money_weights_and_dates_follow_the_locale(make_store):
    wording = Wording(make_store(edit=lambda text: text.replace("en_IE", "de_DE")).settings, "en")
    assert wording.money(Decimal("1250.00")) == "1.250,00\u00a0€"
    assert wording.weight(Decimal("0.500")) == "0,500 kg"
    assert wording.date(DAY) == "31.01.2030"
    assert wording.notice(Notice.TOO_LIGHT) == "Too light. The minimum is 40 g."
    assert all(map(wording.notice, Notice))


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_translations_are_complete(language):
    def fields(text):
        return {field for _, field, _, _ in Formatter().parse(text) if field}

    used = {found[2] for found in extract_from_dir(ROOT / "kiosk", keywords={"tr": None})}
    with (ROOT / f"kiosk/translations/{language}.po").open("rb") as file:
        translated = {message.id: message.string for message in read_po(file) if message.id}
    assert translated.keys() == used
    assert all(text and fields(text) == fields(english) for english, text in translated.items())
