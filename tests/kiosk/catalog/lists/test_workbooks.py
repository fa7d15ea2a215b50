"""Workbooks in xlsx, xls and ods are read with their sheets, merged cells and formats, or refused if damaged."""

import io
import random
import struct
import zipfile
from functools import partial

import openpyxl
import pytest
import xlwt
from odf import opendocument, style, table, text

from kiosk.catalog.lists.sheets import MAX_ROWS
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list
from testkit.products import product

HEADER = ["code", "name", "price", "per"]
SHEETS = {
    "Notes": [["Prices for week 12"]],
    "Greens": [["Week 12"], [], HEADER, [101, "Leek", 1.1 * 3, "kg"]],
    "Fruit": [["Name", "EAN", "Einheit", "VK", "PLU"], ["Kiwi", 9521234500018, "Stück", 1, "0046"]],
    "Growers": [["ID", "Name"], [101, "Acme"]],
}


def to_bytes(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xlsx(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    return to_bytes(book)


def xls(sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for line, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(line, column, value)
    return to_bytes(book)


def ods(sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        sheet = table.Table(name=name)
        book.spreadsheet.addElement(sheet)
        for row in rows:
            line = table.TableRow()
            sheet.addElement(line)
            for value in row or [""]:
                typed = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
                cell = table.TableCell(**typed)
                line.addElement(cell)
                cell.addElement(text.P(text=str(value)))
    return to_bytes(book)


@pytest.mark.parametrize("workbook", [xlsx, xls, ods])
def test_every_sheet_with_prices_is_read(workbook):
    changes = read_list(workbook(SHEETS), present=[product("46", "Kiwi", "0.90", "each")], withdraw=True)
    assert brief(changes.added + changes.changed) == ["101 Leek 3.30/kg", "46 Kiwi 1.00/Stück"]
    assert (changes.changed[0].ean, changes.withdrawn) == ("9521234500018", [])


def test_a_code_on_two_sheets_at_two_prices_is_refused():
    sheets = {"A": [HEADER, [1, "Leek", 2, "kg"]], "B": [HEADER, [2, "Kale", 1, "kg"], [1, "Leek", 3, "kg"]]}
    with pytest.raises(UserError, match="B, line 3: the code 1 is also on A, line 2"):
        read_list(xlsx(sheets))


def test_a_unit_that_is_merged_over_two_rows_holds_for_both():
    book = openpyxl.Workbook()
    for row in [], [None, *HEADER], [None, 1, "Kiwi", 1, "each"], [None, 2, "Lime", 2]:
        book.active.append(row)
    book.active.merge_cells("E3:E4")
    assert brief(read_list(to_bytes(book)).added) == ["1 Kiwi 1.00/each", "2 Lime 2.00/each"]


def test_a_price_and_a_unit_that_are_merged_in_an_ods_hold_for_all_their_rows():
    book = opendocument.load(
        io.BytesIO(ods({"A": [HEADER, [1, "Kiwi", 1.5, "each"], [2, "Lime"], [3, "Fig", 9, "kg"]]}))
    )
    _, kiwi, lime, _ = book.getElementsByType(table.TableRow)
    for cell in kiwi.childNodes[2:]:
        cell.setAttribute("numberrowsspanned", 2)
    lime.addElement(table.CoveredTableCell(numbercolumnsrepeated=2))
    assert brief(read_list(to_bytes(book)).added) == ["1 Kiwi 1.50/each", "2 Lime 1.50/each", "3 Fig 9.00/kg"]


def formatted_xlsx(number_format, _shown):
    book = openpyxl.Workbook()
    book.active.append([None, "code", "name", "price"])
    book.active.append([None, 1, "Leek", 0.89])
    book.active["B2"].number_format = '"No. "0'
    book.active["D2"].number_format = number_format
    return to_bytes(book)


def formatted_xls(number_format, _shown):
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    for column, (title, value) in enumerate({"code": 1, "name": "Leek", "price": 0.89}.items(), 1):
        sheet.write(0, column, title)
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=number_format))
    return to_bytes(book)


def formatted_ods(_number_format, shown):
    book = opendocument.load(io.BytesIO(ods({"A": [["", "code", "name", "price"], ["", 1, "Leek", 0.89]]})))
    book.getElementsByType(text.P)[-1].firstChild.data = shown
    return to_bytes(book)


@pytest.mark.parametrize("workbook", [formatted_xlsx, formatted_xls, formatted_ods])
def test_a_unit_or_currency_that_only_the_number_format_shows_counts(workbook):
    assert brief(read_list(workbook('0.00 "€/100g"', "0,89 €/100g"), per="kg").added) == ["1 Leek 0.89/100g"]
    with pytest.raises(UserError, match=r'not a price in EUR; .*"£" comes from the number format'):
        read_list(workbook("[$£-809]0.00", "£0.89"), per="kg")


@pytest.mark.parametrize("workbook", [formatted_xlsx, formatted_xls, formatted_ods])
def test_a_price_that_its_number_format_hides_is_refused(workbook):
    with pytest.raises(UserError, match='";;;" comes from the number format'):
        read_list(workbook(";;;", ""), per="kg")


def test_cents_that_a_number_format_shows_with_a_point_are_refused():
    in_xlsx = openpyxl.load_workbook(io.BytesIO(xlsx({"A": [HEADER, [1, "Leek", 249, "kg"]]})))
    in_xlsx.active["C2"].number_format = '0"."00'
    in_ods = opendocument.load(io.BytesIO(ods({"A": [HEADER, [1, "Leek", 249, "kg"]]})))
    in_ods.getElementsByType(text.P)[-2].firstChild.data = "2.49"
    for book in in_xlsx, in_ods:
        with pytest.raises(UserError, match="comes from the number format"):
            read_list(to_bytes(book))


def test_equal_figures_whose_number_formats_differ_are_two_prices():
    book = openpyxl.load_workbook(io.BytesIO(xlsx({"A": [["code", "name", "Price", "Preis"], [1, "Leek", 2, 2]]})))
    book.active["D2"].number_format = '0.00 "€/100g"'
    with pytest.raises(UserError, match="Which of these"):
        read_list(to_bytes(book), per="kg")


@pytest.mark.parametrize(
    "number_format",
    [
        '"$"#,##0.00_);("$"#,##0.00)',  # built in, so it shows the reader's own currency
        '_-* #,##0.00\\ [$€-407]_-;\\-* #,##0.00\\ [$€-407]_-;_-* "-"??\\ [$€-407]_-;_-@_-',
        '[Blue]0.00_ ;[Red]0.00" owed"',
    ],
)
def test_other_number_formats_change_nothing(number_format):
    assert brief(read_list(formatted_xlsx(number_format, ""), per="kg").added) == ["1 Leek 0.89/kg"]


KALE_CODE = struct.pack("<4H", 0x027E, 10, 2, 0)  # the record's type and size, and the cell's row and column
FIRST_SHEET = struct.pack("<2H", 0x0085, 9)


@pytest.mark.parametrize(
    ("record", "offset", "byte"),
    [(KALE_CODE, 0, 0x7F), (KALE_CODE, 2, 24), (KALE_CODE, 4, 1), (KALE_CODE, 5, 1), (FIRST_SHEET, 0, 0x84)],
    ids=["lost cell", "swallowed cell", "cell on another", "cell outside the sheet", "lost sheet"],
)
def test_damage_to_the_structure_of_an_xls_is_refused(record, offset, byte):
    sheets = {"A": [HEADER, [1, "Leek", 2, "kg"], [2, "Kale", 3, "kg"]], "B": [HEADER, [3, "Fig", 4, "kg"]]}
    data = bytearray(xls(sheets))
    data[data.index(record) + offset] = byte
    with pytest.raises(UserError, match="not a readable workbook"):
        read_list(bytes(data))


def test_the_name_of_a_sheet_counts():
    sheets = {"Fruit": [HEADER, [1, "Kiwi", 2, "kg"]], "Discontinued": [HEADER, [2, "Lime", 3, "kg"]]}
    assert brief(read_list(xlsx(sheets)).added) == ["1 Kiwi 2.00/kg"]
    with pytest.raises(UserError, match='The file says "Wholesale"'):
        read_list(xlsx({"Wholesale": sheets["Fruit"]}))


def test_a_hidden_sheet_is_not_read():
    sheets = {"Today": [HEADER, [1, "Leek", 2, "kg"]], "Hidden": [HEADER, [1, "Leek", 3, "kg"]]}
    assert brief(read_list(xlsx(sheets)).added) == ["1 Leek 2.00/kg"]
    with pytest.raises(UserError, match="Hidden sheets are not read"):
        read_list(xlsx({"Notes": [["Week 12"]], "Hidden": sheets["Hidden"]}))


def test_a_formula_error_is_not_a_name():
    with pytest.raises(UserError, match='line 2: "#N/A" is the error of a formula'):
        read_list(xlsx({"A": [HEADER, [1, "#N/A", 2, "kg"], [2, "Kale", 1, "kg"]]}))


@pytest.mark.parametrize("workbook", [xlsx, ods])
def test_a_changed_byte_or_a_cut_is_refused_or_does_no_harm(workbook):
    whole = workbook(SHEETS)
    rng = random.Random(0)
    directory = range(whole.index(b"PK\x01\x02"), len(whole))  # the zip's own records have no checksum
    places = rng.sample(directory, 25) + rng.sample(range(len(whole)), 25)
    damaged = [whole[:index] + bytes([whole[index] ^ rng.randrange(1, 256)]) + whole[index + 1 :] for index in places]
    cut = [whole[:length] for length in range(0, len(whole), 97)]
    outcomes = set()
    for data in damaged + cut:
        try:
            outcomes.add(", ".join(brief(read_list(data).added)))
        except UserError:
            outcomes.add("refused")
    assert outcomes == {"101 Leek 3.30/kg, 0046 Kiwi 1.00/Stück", "refused"}


def with_rows(rows):
    packed = io.BytesIO()
    whole = xlsx({"A": [HEADER, [1, "Leek", 2, "kg"]]})
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return packed.getvalue()


def test_too_many_rows_are_refused():
    with pytest.raises(UserError, match="over 50,000 rows"):
        read_list(with_rows(b"<row><c><v>1</v></c></row>" * 2 * MAX_ROWS))


def test_a_cell_far_outside_the_table_ends_only_the_reader():
    with pytest.raises(UserError, match="cells far outside its table"):
        read_list(with_rows(b'<row r="1000000"><c r="XFD1000000"><v>1</v></c></row>'))


def struck_xlsx(rows):
    book = openpyxl.load_workbook(io.BytesIO(xlsx({"A": rows})))
    book.active["C2"].font = openpyxl.styles.Font(strike=False, bold=True)
    book.active["C3"].font = openpyxl.styles.Font(strike=True)
    return to_bytes(book)


def struck_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    fonts = {(1, 2): "font: bold on", (2, 2): "font: struck_out on"}
    for line, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(line, column, value, xlwt.easyxf(fonts.get((line, column), "")))
    return to_bytes(book)


def struck_ods(rows, by_column=False):
    book = opendocument.load(io.BytesIO(ods({"A": rows})))
    for name, line in ("Old", "solid"), ("Plain", "none"):
        named = style.Style(name=name, family="table-cell")
        named.addElement(style.TextProperties(textlinethroughstyle=line))
        book.styles.addElement(named)
    book.automaticstyles.addElement(style.Style(name="ce1", family="table-cell", parentstylename="Old"))
    header, leek, figs = book.getElementsByType(table.TableRow)
    for row in header, leek:
        row.childNodes[2].setAttribute("stylename", "Plain")
    if by_column:
        header.parentNode.insertBefore(table.TableColumn(numbercolumnsrepeated=2), header)
        header.parentNode.insertBefore(table.TableColumn(defaultcellstylename="ce1"), header)
    else:
        figs.childNodes[2].setAttribute("stylename", "ce1")
    return to_bytes(book)


@pytest.mark.parametrize("price", [5.2, "5,20 €"])
@pytest.mark.parametrize("workbook", [struck_xlsx, struck_xls, struck_ods, partial(struck_ods, by_column=True)])
def test_a_price_that_is_struck_out_is_refused(workbook, price):
    with pytest.raises(UserError, match=r'list.csv:\n  line 3: text under "price" is struck out'):
        read_list(workbook([HEADER, [101, "Leek", 2.49, "kg"], [102, "Figs", price, "kg"]]))
