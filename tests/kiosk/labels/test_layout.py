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
FULL = replace(BANANA, second_name="香蕉", shelf_life_days=3, origin="Ecuador", note="Fairtrade", gtin="99521234500011")
BARCODES = {
    "EAN-13": {"barcode": "de"},
    "UPC-A": {"barcode": "us"},
    "18 digits": {"barcode": "cn-18"},
    "DataBar": {"gtin_barcode": "databar"},
    "DataMatrix": {"gtin_barcode": "datamatrix-only"},
    "EAN-13 and DataMatrix": {"gtin_barcode": "datamatrix"},
}


def label_of(chosen, region="eu", load=None, **label):
    settings = Settings.model_validate(
        tomllib.loads(with_settings(label=label)(new_settings_text(region, "Test Market")))
    )
    quote = price(settings.rules, chosen, load or Load(Decimal("1.236")))
    return draw_label(Localizer(settings, settings.store.language), chosen, quote, DAY), quote


def read_independently(image, folder, *reader):
    """zxing-cpp draws the symbols, so ZBar and libdmtx read them."""
    image.convert("L").save(folder / "label.pgm")
    return subprocess.run([*reader, folder / "label.pgm"], capture_output=True, text=True).stdout.strip("\n")


def gs1_of(text):
    elements = biip.parse(text.lstrip("\x1d")).gs1_message.element_strings
    return "".join(each.as_hri() for each in elements)


@pytest.mark.parametrize("dpi", [203, 300])
@pytest.mark.parametrize(("width", "height"), [(40, 30), (58, 40), (60, 40), (50, 80), (100, 60)])
@pytest.mark.parametrize("barcode", BARCODES)
@pytest.mark.slow
def test_every_size_language_and_barcode_renders_back_and_scans(barcode, width, height, dpi, tmp_path):
    label, quote = label_of(FULL, width_mm=width, height_mm=height, dpi=dpi, **BARCODES[barcode])
    assert [round(side / dpi * 25.4) for side in label.size] == [width, height]
    for name, language in LANGUAGES.items():
        paper = printed(name, language.encode(label, PrintOptions(dpi)))
        assert np.sum(np.asarray(paper)[:, : label.width] != label) <= 3
        if barcode != "DataMatrix":
            bars = read_independently(paper, tmp_path, "zbarimg", "--quiet", "--raw", "--nodbus", "-Supca.enable")
            assert (gs1_of(bars) if barcode == "DataBar" else bars) == quote.barcode
        if "DataMatrix" in barcode:
            matrix = read_independently(paper, tmp_path, "dmtxread", "-N1", "--square-deviation=5", "--gs1=29")
            assert (matrix[0], gs1_of(matrix)) == ("\x1d", quote.gs1)


@pytest.mark.parametrize("dpi", [203, 300])
@pytest.mark.parametrize("size", [(30, 25), (40, 30), (58, 40), (60, 40), (120, 200)])
def test_modules_are_whole_dots_between_quiet_zones(size, dpi):
    label, _ = label_of(BANANA, width_mm=size[0], height_mm=size[1], dpi=dpi)
    corners = zxingcpp.read_barcodes(label.convert("L"))[0].position
    left, right = corners.top_left.x, corners.top_right.x + 1
    row = np.asarray(label)[(corners.top_left.y + corners.bottom_left.y) // 2]
    module, rest = divmod(right - left, 95)
    assert rest == 0
    assert 0.249 <= module / dpi * 25.4 <= 0.66
    assert {len(list(run)) / module for _, run in groupby(row[left:right])} <= {1, 2, 3, 4}
    assert row[:left][::-1][: 11 * module].sum() == 11 * module
    assert row[right:][: 9 * module].sum() == 9 * module


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", ["^XZ~JA^XA", "Two\r\nPRINT 9\r\n", "W" * 120, "有机" * 60, "Very long name " * 8])
def test_any_name_stays_text_and_clear_of_the_figures(name, language):
    label, quote = label_of(replace(BANANA, name=name, second_name=name, note=name[:40]))
    assert scan(printed(language, LANGUAGES[language].encode(label, PrintOptions()))) == quote.barcode
    assert np.asarray(label)[:, -8:].all()


@pytest.fixture
def words(monkeypatch):
    written, write = [], LabelCanvas.text
    monkeypatch.setattr(
        LabelCanvas, "text", lambda sheet, text, *a, **k: written.append(text) or write(sheet, text, *a, **k)
    )
    return written


@pytest.mark.parametrize("size", [(40, 30), (58, 40)])
def test_a_label_says_all_that_it_must(words, size):
    load = Load(Decimal("0.510"), shopper_tare_grams=Decimal(10))
    label_of(FULL, load=load, width_mm=size[0], height_mm=size[1])
    said = " ".join(words).replace("\u00a0", " ")
    for fact in (
        "Bananas",
        "0.500 kg",
        "0.010 kg",
        "€5.32/kg",
        "€2.66",
        "Best before 03/02/2030",
        "Ecuador",
        "Fairtrade",
    ):
        assert fact in said


def test_a_chinese_label(words):
    label_of(replace(FULL, name="海南香蕉"), "cn")
    assert {"海南香蕉", "¥6.58", "2030/1/31"} <= set(words)


def test_polish_and_turkish_letters_are_drawn_and_emoji_left_out():
    def dots(name):
        return label_of(replace(BANANA, name=name))[0].tobytes()

    assert dots("Żurawina") != dots("Şurawina")
    assert dots("Mango 🥭") == dots("Mango")
