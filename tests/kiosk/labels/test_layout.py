"""Labels as they come out of mock printers, read back by independent barcode readers."""

import subprocess
import tomllib
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import groupby

import biip
import numpy as np
import pytest
import zxingcpp

from hardware.printers.driver import LANGUAGES
from hardware.printers.printer import PrintOptions
from kiosk.i18n import Localizer
from kiosk.labels.canvas import LabelCanvas
from kiosk.labels.layout import draw_label
from kiosk.selling.pricing import Load, price
from kiosk.settings.file import new_settings_text
from kiosk.settings.schema import Settings
from testkit.mocks.printers import printed
from testkit.photos import scan
from testkit.products import BANANA, with_settings

DAY = date(2030, 1, 31)
EAN_13_MODULES = 95
DETAILED = replace(
    BANANA, second_name="香蕉", shelf_life_days=3, origin="Ecuador", note="Fairtrade", gtin="99521234500011"
)
BARCODES = {
    "EAN-13": {"barcode": "de"},
    "UPC-A": {"barcode": "us"},
    "18 digits": {"barcode": "cn-18"},
    "DataBar": {"gtin_barcode": "databar"},
    "DataMatrix": {"gtin_barcode": "datamatrix-only"},
    "EAN-13 and DataMatrix": {"gtin_barcode": "datamatrix"},
}


def make_label(product, region="eu", load=None, **label_settings):
    """Return the label of a sale, by default of 1.236 kg, and its quote."""
    text = with_settings(label=label_settings)(new_settings_text(region, "Test Market"))
    settings = Settings.model_validate(tomllib.loads(text))
    quote = price(settings.rules, product, load or Load(Decimal("1.236")))
    return draw_label(Localizer(settings, settings.store.language), product, quote, DAY), quote


def read_independently(image, folder, *reader):
    """Return what a reader's command finds in an image. zxing-cpp draws the symbols, so ZBar and libdmtx read them."""
    image.convert("L").save(folder / "label.pgm")
    return subprocess.run([*reader, folder / "label.pgm"], capture_output=True, text=True).stdout.strip("\n")


def format_gs1(text):
    """Return a scanned GS1 message with its identifiers in brackets, as a quote has it."""
    elements = biip.parse(text.lstrip("\x1d")).gs1_message.element_strings
    return "".join(element.as_hri() for element in elements)


@pytest.mark.parametrize("dpi", [203, 300])
@pytest.mark.parametrize(("width", "height"), [(40, 30), (58, 40), (60, 40), (50, 80), (100, 60)])
@pytest.mark.parametrize("barcode", BARCODES)
@pytest.mark.slow
def test_every_size_language_and_barcode_renders_back_and_scans(barcode, width, height, dpi, tmp_path):
    label, quote = make_label(DETAILED, width_mm=width, height_mm=height, dpi=dpi, **BARCODES[barcode])
    assert [round(side / dpi * 25.4) for side in label.size] == [width, height]
    for name, language in LANGUAGES.items():
        paper = printed(name, language.encode(label, PrintOptions(dpi)))
        assert np.sum(np.asarray(paper)[:, : label.width] != label) <= 3  # a dot is added where dots spell a command
        if barcode != "DataMatrix":
            bars = read_independently(paper, tmp_path, "zbarimg", "--quiet", "--raw", "--nodbus", "-Supca.enable")
            assert (format_gs1(bars) if barcode == "DataBar" else bars) == quote.barcode
        if "DataMatrix" in barcode:
            matrix = read_independently(paper, tmp_path, "dmtxread", "-N1", "--square-deviation=5", "--gs1=29")
            assert (matrix[0], format_gs1(matrix)) == ("\x1d", quote.gs1)


@pytest.mark.parametrize("dpi", [203, 300])
@pytest.mark.parametrize(("width", "height"), [(30, 25), (40, 30), (58, 40), (60, 40), (120, 200)])
def test_modules_are_whole_dots_between_quiet_zones(width, height, dpi):
    label, _ = make_label(BANANA, width_mm=width, height_mm=height, dpi=dpi)
    corners = zxingcpp.read_barcodes(label.convert("L"))[0].position
    left = corners.top_left.x
    right = corners.top_right.x + 1
    row = np.asarray(label)[(corners.top_left.y + corners.bottom_left.y) // 2]
    module, rest = divmod(right - left, EAN_13_MODULES)
    assert rest == 0
    assert 0.249 <= module / dpi * 25.4 <= 0.66
    assert {len(list(run)) / module for _, run in groupby(row[left:right])} <= {1, 2, 3, 4}
    assert row[left - 11 * module : left].sum() == 11 * module  # white dots
    assert row[right : right + 9 * module].sum() == 9 * module


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", ["^XZ~JA^XA", "Two\r\nPRINT 9\r\n", "W" * 120, "有机" * 60, "Very long name " * 8])
def test_any_name_stays_text_and_clear_of_the_figures(name, language):
    label, quote = make_label(replace(BANANA, name=name, second_name=name, note=name[:40]))
    assert scan(printed(language, LANGUAGES[language].encode(label, PrintOptions()))) == quote.barcode
    assert np.asarray(label)[:, -8:].all()  # the right margin is white


@pytest.fixture
def drawn_texts(monkeypatch):
    """Give the list of all texts that are drawn on labels."""
    drawn = []
    draw = LabelCanvas.text

    def record_and_draw(canvas, text, **options):
        drawn.append(text)
        return draw(canvas, text, **options)

    monkeypatch.setattr(LabelCanvas, "text", record_and_draw)
    return drawn


@pytest.mark.parametrize(("width", "height"), [(40, 30), (58, 40)])
def test_a_label_says_all_that_it_must(drawn_texts, width, height):
    load = Load(Decimal("0.510"), shopper_tare_grams=Decimal(10))
    make_label(DETAILED, load=load, width_mm=width, height_mm=height)
    text = " ".join(drawn_texts).replace("\N{NO-BREAK SPACE}", " ")
    facts = ("Bananas", "0.500 kg", "0.010 kg", "€5.32/kg", "€2.66", "Best before 03/02/2030", "Ecuador", "Fairtrade")
    for fact in facts:
        assert fact in text


def test_a_chinese_label_has_chinese_money_and_dates(drawn_texts):
    make_label(replace(DETAILED, name="海南香蕉"), "cn")
    assert {"海南香蕉", "¥6.58", "2030/1/31"} <= set(drawn_texts)


def test_polish_and_turkish_letters_are_drawn_and_emoji_left_out():
    def dots(name):
        label, _ = make_label(replace(BANANA, name=name))
        return label.tobytes()

    assert dots("Żurawina") != dots("Şurawina")
    assert dots("Mango 🥭") == dots("Mango")
