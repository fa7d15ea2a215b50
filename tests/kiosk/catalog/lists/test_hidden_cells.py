"""What a workbook hides or strikes out does not go on sale unasked, but what a filter hides does.

Each file in `libreoffice/` is the xlsx of the function of that name, as LibreOffice 7.4 saved it.
"""

import io
from functools import partial
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table

from kiosk.catalog.import_export import import_and_save_answers, preview_import
from kiosk.catalog.lists.layout import Answers, ColumnQuestion
from kiosk.catalog.lists.price_list import ImportOptions, PriceList
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list, settings_of
from testkit.products import APPLE, product

HEADER = ["code", "name", "price", "per"]
LEEK = [1, "Leek", 2.49, "kg"]
FIGS = [2, "Figs", 5.2, "kg"]
HIDDEN = {"options": {"hidden": True}}
EVERY_FORMAT = pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])


class Book(xlsxwriter.Workbook):
    """A workbook whose first sheet has these rows, from column B on."""

    def __init__(self, *rows, **options):
        super().__init__(io.BytesIO(), options)
        self.sheet = self.add_worksheet("A")
        self.struck = self.add_format({"font_strikeout": True})
        self.rows = rows
        for number, row in enumerate(rows):
            self.sheet.write_row(number, 1, row)

    def to_bytes(self):
        self.close()
        return self.filename.getvalue()


def marked_rows():
    names = ["Shown", "Filtered", "Hidden", "Folded", "Struck name", "Struck part", "Bold part", "Old row"]
    book = Book(HEADER, *([code, name, 2, "kg"] for code, name in enumerate(names, 2)), [9, "New row", 3, "kg"])
    sheet = book.sheet
    sheet.autofilter("B1:E3")
    sheet.filter_column_list("C", ["Shown"])
    sheet.set_row(2, **HIDDEN)
    sheet.set_row(3, **HIDDEN)
    sheet.set_row(4, options={"hidden": True, "level": 1})
    sheet.write("C6", "Struck name", book.struck)
    sheet.write_rich_string("D7", "1", book.struck, "2")
    sheet.write_rich_string("C8", "Bold ", book.add_format({"bold": True}), "part")
    sheet.write("D9", 2, book.struck)
    sheet.write("G2", "order more", book.struck)
    sheet.write("G1", "to do")
    sheet.set_column("B:B", **HIDDEN)
    red = book.add_format({"font_color": "red"})
    sheet.conditional_format("D2:D10", {"type": "cell", "criteria": ">", "value": 2, "format": red})
    old = book.add_worksheet("Old")
    old.write_row(0, 0, HEADER)
    old.write_row(1, 0, LEEK)
    old.hide()
    return book


def hidden_price():
    book = Book(["code", "name", "Retail price", "Price", "per"], [APPLE.code, "Apples", 3.1, 4.2, "kg"])
    book.sheet.set_column("D:D", **HIDDEN)
    return book


def strike_rule():
    book = Book(HEADER, LEEK, FIGS)
    struck = book.add_format({"font_strikeout": True, "num_format": "0.000"})
    book.sheet.conditional_format("B2:E3", {"type": "formula", "criteria": "=$B2=2", "format": struck})
    return book


def comments():
    texts = ["per 500 g", "Old price", "按斤", "Kim: no longer sold", "Checked by Kim", "Kilopreis"]
    book = Book(HEADER, *([code, "Leek", 2, "kg"] for code in range(2, 10)))
    for number, text in enumerate(texts, 1):
        book.sheet.write_comment(number, 3, text)
    book.sheet.write_comment("E8", "by the bunch")
    book.sheet.write_comment("C9", "order 3 boxes")
    return book


def idle_filter():
    book = Book(HEADER, LEEK, FIGS)
    book.sheet.autofilter("B1:E3")
    book.sheet.set_row(2, **HIDDEN)
    return book


def saved_as(build, suffix):
    if suffix == "xlsx":
        return build().to_bytes()
    return (Path(__file__).parent / "libreoffice" / f"{build.__name__}.{suffix}").read_bytes()


@EVERY_FORMAT
def test_hidden_and_struck_rows_are_held_and_filtered_ones_are_read(suffix):
    price_list = PriceList(Path("list"), settings_of("eu"), data=saved_as(marked_rows, suffix))
    changes = price_list.compare([product("4", "Hidden", "1.90")], ImportOptions(replace_all=True))
    assert brief(changes.added) == ["2 Shown 2.00/kg", "3 Filtered 2.00/kg", "8 Bold part 2.00/kg", "9 New row 3.00/kg"]
    assert [str(problem).split(";")[0] for problem in changes.problems] == [
        "line 4: the row is hidden",
        "line 5: the row is hidden",
        'line 6: text under "name" is struck out',
        'line 7: text under "price" is struck out',
    ]
    assert (changes.changed, changes.withdrawn) == ([], [])


@EVERY_FORMAT
def test_a_hidden_price_column_is_asked_about(suffix):
    data = saved_as(hidden_price, suffix)
    with pytest.raises(ColumnQuestion, match='"Retail price" is hidden'):
        read_list(data)
    assert brief(read_list(data, columns={"Price": "price"}).added) == ["3001 Apples 4.20/kg"]


def test_a_column_that_is_hidden_after_it_was_named_as_the_price_is_asked_about_once(store, tmp_path):
    file = tmp_path / "list.xlsx"
    preview = partial(preview_import, store, file, options=ImportOptions())
    answer = Answers(columns={"Retail price": "price"})
    file.write_bytes(Book(*hidden_price().rows).to_bytes())
    import_and_save_answers(store, preview(answer).price_list, ImportOptions(), "Kim")
    file.write_bytes(hidden_price().to_bytes())
    assert "is hidden" in preview(Answers()).question.cause
    import_and_save_answers(store, preview(answer).price_list, ImportOptions(), "Kim")
    assert brief(preview(Answers()).changes.unchanged) == ["3001 Apples 3.10/kg"]


@EVERY_FORMAT
def test_a_conditional_format_that_strikes_out_is_refused(suffix):
    with pytest.raises(UserError, match="A conditional format can strike cells out"):
        read_list(saved_as(strike_rule, suffix), columns={"price": "price"})


@EVERY_FORMAT
def test_a_comment_that_may_change_a_price_or_unit_holds_its_row(suffix):
    price_list = PriceList(Path("list"), settings_of("eu"), data=saved_as(comments, suffix))
    changes = price_list.compare([], ImportOptions())
    assert brief(changes.added) == ["6 Leek 2.00/kg", "9 Leek 2.00/kg"]
    held = [problem.cause.split('"')[1] for problem in changes.problems]
    assert held == ["per 500 g", "Old price", "按斤", "Kim: no longer sold", "Kilopreis", "by the bunch"]


def test_a_comment_on_the_title_of_the_prices_holds_every_row():
    book = Book(HEADER, LEEK, FIGS)
    book.sheet.write_comment("D1", "without VAT")
    with pytest.raises(UserError, match=r'(?s)line 2: the comment "without VAT".*line 3: the comment'):
        read_list(book.to_bytes())


@EVERY_FORMAT
def test_a_filter_without_a_condition_hides_nothing(suffix):
    with pytest.raises(UserError, match="line 3: the row is hidden"):
        read_list(saved_as(idle_filter, suffix))


def test_a_hidden_row_that_the_filter_would_show_is_held():
    book = Book(HEADER, LEEK, FIGS, [3, "Dill", 1.5, "bunch"])
    book.sheet.autofilter("B1:E4")
    book.sheet.filter_column_list("E", ["kg"])
    book.sheet.set_row(2, **HIDDEN)
    book.sheet.set_row(3, **HIDDEN)
    changes = PriceList(Path("list"), settings_of("eu"), data=book.to_bytes()).compare([], ImportOptions())
    assert brief(changes.added) == ["1 Leek 2.49/kg", "3 Dill 1.50/bunch"]
    assert [str(problem).split(";")[0] for problem in changes.problems] == ["line 3: the row is hidden"]


def test_rows_that_the_filter_of_a_table_hides_are_read():
    book = openpyxl.Workbook()
    for row in HEADER, LEEK, FIGS:
        book.active.append(row)
    table = Table(displayName="Prices", ref="A1:D3", autoFilter=AutoFilter("A1:D3"))
    table.autoFilter.add_filter_column(1, ["Leek"])
    book.active.add_table(table)
    book.active.row_dimensions[3].hidden = True
    file = io.BytesIO()
    book.save(file)
    assert len(read_list(file.getvalue()).added) == 2


def test_a_struck_title_is_asked_about():
    book = Book(HEADER, LEEK)
    book.sheet.write("D1", "price", book.struck)
    with pytest.raises(ColumnQuestion, match='"price" is hidden or struck out'):
        read_list(book.to_bytes())


def test_a_hidden_line_that_names_the_unit_is_refused():
    book = Book(["Prices per 100 g"], HEADER[:3], LEEK[:3])
    book.sheet.set_row(0, **HIDDEN)
    with pytest.raises(UserError, match="Line 1 names the unit 100g, but is hidden"):
        read_list(book.to_bytes())


def test_a_struck_part_of_an_inline_string_is_refused():
    book = Book(constant_memory=True)
    book.sheet.write_row(0, 0, HEADER)
    book.sheet.write_row(1, 0, LEEK)
    book.sheet.write_rich_string("C2", book.struck, "1", "2")
    with pytest.raises(UserError, match='line 2: text under "price" is struck out'):
        read_list(book.to_bytes())


def test_a_struck_part_is_found_in_an_xls_whose_texts_fill_several_records():
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    rows = [HEADER, *([code, f"{'é菜'[code % 2]} {'x' * 40} {code}", 2, "kg"] for code in range(1, 400))]
    rows.append([400, "Figs", None, "kg"])
    for line, row in enumerate(rows):
        for column, value in enumerate(row):
            if value:
                sheet.write(line, column, value)
    sheet.write_rich_text(400, 2, ["1", ("2", xlwt.easyfont("struck_out on"))])
    file = io.BytesIO()
    book.save(file)
    with pytest.raises(UserError, match=r'list.csv:\n  line 401: text under "price" is struck out'):
        read_list(file.getvalue())
