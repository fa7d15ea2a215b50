import io
import random
import zipfile

import openpyxl
import pytest

from kiosk.catalog.price_list import PriceList
from kiosk.catalog.sheets import MOST_ROWS
from kiosk.errors import UserError


def workbook():
    """Yesterday's prices are on a second sheet, which must never be read in place of the first."""
    book = openpyxl.Workbook()
    for sheet, price in (book.active, 2.49), (book.create_sheet(), 9.99):
        sheet.append(["code", "name", "price", "per"])
        sheet.append([101, "Leek", price, "kg"])
        sheet["A2"].number_format = "00000"
    packed = io.BytesIO()
    book.save(packed)
    return packed.getvalue()


def with_rows(rows):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook())) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return packed.getvalue()


def read(store, file, data):
    file.write_bytes(data)
    return [(new.code, str(new.price)) for new in PriceList(file, store.settings).changes([]).added]


def test_a_changed_byte_or_a_cut_is_refused_or_does_no_harm(store, tmp_path):
    whole = workbook()
    chance = random.Random(0)
    # The zip's own record of the first sheet has no checksum.
    record = whole.rindex(b"xl/worksheets/sheet1.xml")
    places = [*range(record - 46, record + 24), *chance.sample(range(len(whole)), 200)]
    damaged = [whole[:at] + bytes([whole[at] ^ chance.randrange(1, 256)]) + whole[at + 1 :] for at in places]
    cut = [whole[:length] for length in range(0, len(whole), 97)]
    outcomes = set()
    for data in damaged + cut:
        try:
            outcomes.update(read(store, tmp_path / "list.xlsx", data))
        except UserError:
            outcomes.add("refused")
    assert outcomes == {("00101", "2.49"), "refused"}


def test_too_many_rows_are_refused_before_they_are_parsed(store, tmp_path, monkeypatch):
    data = with_rows(b"<row><c><v>1</v></c></row>" * 2 * MOST_ROWS)
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *_, **__: pytest.fail("it was parsed"))
    with pytest.raises(UserError, match="over 50,000 rows"):
        read(store, tmp_path / "list.xlsx", data)


def test_a_row_beyond_the_end_of_any_sheet_is_not_counted_up_to(store, tmp_path, monkeypatch):
    monkeypatch.setattr("kiosk.catalog.sheets.MAX_SHEET_LINES", 1000)
    with pytest.raises(UserError, match="over 50,000 rows"):
        read(store, tmp_path / "list.xlsx", with_rows(b'<row r="2000000000"><c><v>1</v></c></row>'))
