import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from string import Formatter

import numpy as np
import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from hardware.printers.zpl import encode_label
from kiosk.labels.layout import draw_label
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, price
from kiosk.wording import LANGUAGES, Wording
from tests.helpers import BANANA, ROOT, product, render_zpl, scan

DAY = date(2030, 1, 31)


def label_of(store, chosen, weight="1.236"):
    quote = price(store.settings.rules, chosen, Load(Decimal(weight)))
    return draw_label(Wording(store.settings, store.settings.store.language), chosen, quote, DAY), quote


@pytest.mark.parametrize("dpi", [203, 300])
@pytest.mark.parametrize(("width", "height"), [(56, 40), (58, 40), (60, 45), (100, 60)])
@pytest.mark.parametrize(("region", "per"), [("cn", "500g"), ("eu", "kg"), ("us", "lb")])
def test_labels_scan_and_keep_their_quiet_zones(make_store, region, per, width, height, dpi):
    size = f"width_mm = {width}\nheight_mm = {height}\ndpi = {dpi}"
    store = make_store(region, [], lambda text: re.sub(r"width_mm.*\n.*\ndpi.*", size, text))
    label, quote = label_of(store, product("4011", "香蕉 Bananas", "25.32", per, shelf_life_days=3))
    assert label.mode == "1"
    assert scan(label) == quote.barcode.zfill(13)

    module = 2 if dpi == 203 else 3
    black = np.flatnonzero(~np.asarray(label)[round(label.height - 15 * dpi / 25.4)])
    assert black[0] >= 11 * module
    assert black[black > black[0] + 95 * module - 1][0] >= black[0] + (95 + 9) * module


@pytest.mark.parametrize("name", ["^XZ~JA^XA", "Two\nlines", "W" * 120, "有机" * 60, "Very long name " * 8])
def test_any_name_stays_text_and_clear_of_the_figures(store, name):
    label, quote = label_of(store, replace(BANANA, name=name, second_name=name))
    job = encode_label(label)
    assert (job.count(b"^XZ"), job.count(b"~")) == (1, 0)
    assert scan(render_zpl(job)) == quote.barcode
    dots, plain = np.asarray(label), np.asarray(label_of(store, BANANA)[0])
    assert (dots[136:] == plain[136:]).all()
    assert dots[:, -8:].all()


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
