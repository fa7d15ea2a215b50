"""Read the formatting of an ods workbook."""

import re
from itertools import product
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from kiosk.catalog.lists.workbooks.formatting import Formatting, clean_label

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_LIBREOFFICE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_WITH_DECIMALS = re.compile(r"(\d+)[.,](\d\d)(?!\d)")
_SHOWN_FIGURE = re.compile(r"\d(?:[\d.,'’\s]*\d)?(?:E[-+]?\d+)?", re.IGNORECASE)


class _Styles:
    """Knows which styles strike text out, and the default style of each column of the current sheet."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.struck_out: set[str] = set()
        self.conditional: set[str] = set()  # the styles that conditional formats apply

    def add(self, style: Element) -> None:
        """Note a style that strikes text out, or inherits that from one which was added before."""
        is_struck_out = style.get(f"{_STYLE}parent-style-name") in self.struck_out
        for properties in style.iterfind(f"{_STYLE}text-properties"):
            # For a part of a text, LibreOffice writes only the line's type.
            line = {properties.get(f"{_STYLE}text-line-through-{part}") for part in ("style", "type")} - {None}
            if line:
                is_struck_out = "none" not in line
        if is_struck_out:
            name = style.attrib[f"{_STYLE}name"]
            self.struck_out |= {name, style.get(f"{_STYLE}display-name", name)}
        self.conditional |= {rule.get(f"{_STYLE}apply-style-name", "") for rule in style.iterfind(f"{_STYLE}map")}

    def is_struck_out(self, row: Element, cell: Element, column: int) -> bool:
        """Return whether a cell's value is struck out, by its own style, its row's, its column's or its text's."""
        column_style = self.columns[column] if column < len(self.columns) else ""
        cell_style = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name") or column_style
        text_styles = [span.get(f"{_TEXT}style-name", "") for span in cell.iterfind("{*}p//{*}span")]
        return not self.struck_out.isdisjoint([cell_style, *text_styles])


def read_ods(archive: ZipFile, max_rows: int, max_columns: int) -> list[Formatting]:
    """Return the formatting of every sheet."""
    styles = _Styles()
    if "styles.xml" in archive.namelist():
        for style in ElementTree.fromstring(archive.read("styles.xml")).iterfind("{*}styles/{*}style"):
            styles.add(style)
    formattings = []
    formatting = Formatting()
    filtered_sheets = set()  # the names of those whose filter has a condition
    rows_marked_filtered: dict[str, set[int]] = {}  # by the sheet's name
    marked: set[int] = set()
    top = 0
    with archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == f"{_STYLE}style":
                styles.add(element)
            elif element.tag == f"{_TABLE}table-column":
                _read_column(element, max_columns, styles, formatting)
            elif element.tag == f"{_TABLE}table-row":
                repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                numbers = range(top, top + min(repeats, max_rows))
                _read_row(element, numbers, max_columns, styles, formatting)
                if element.get(f"{_TABLE}visibility") == "filter":
                    marked.update(numbers)
                top += repeats
                element.clear()
            elif element.tag == f"{_LIBREOFFICE}condition":
                styles.conditional.add(element.get(f"{_LIBREOFFICE}apply-style-name", ""))
            elif element.tag == f"{_TABLE}table":
                formatting.has_strike_rule = bool(styles.conditional & styles.struck_out)
                formattings.append(formatting)
                formatting = Formatting()
                rows_marked_filtered[element.attrib[f"{_TABLE}name"]] = marked
                marked = set()
                styles.columns.clear()
                top = 0
            elif element.tag == f"{_TABLE}database-range" and element.find(".//{*}filter-condition") is not None:
                filtered_sheets.add(_sheet_name(element.get(f"{_TABLE}target-range-address", "")))
    # LibreOffice may mark a row as filtered only because it is hidden within a filter's range.
    for formatting, (name, marked) in zip(formattings, rows_marked_filtered.items(), strict=True):
        if name not in filtered_sheets:
            formatting.hidden_rows |= marked
    return formattings


def _sheet_name(address: str) -> str:
    """Return the sheet of a range such as "Fruit.A1:Fruit.D9" or "'Fresh fruit'.A1:'Fresh fruit'.D9"."""
    sheet, _dot, _cell = address.partition(":")[0].removeprefix("$").rpartition(".")
    return sheet.removeprefix("'").removesuffix("'").replace("''", "'")


def _read_column(column: Element, max_columns: int, styles: _Styles, formatting: Formatting) -> None:
    """Note the default style of the next columns, and whether they are hidden."""
    left = len(styles.columns)
    repeats = min(int(column.get(f"{_TABLE}number-columns-repeated", 1)), max_columns)
    styles.columns += [column.get(f"{_TABLE}default-cell-style-name", "")] * repeats
    if column.get(f"{_TABLE}visibility", "visible") != "visible":
        formatting.hidden_columns.update(range(left, left + repeats))


def _read_row(row: Element, numbers: range, max_columns: int, styles: _Styles, formatting: Formatting) -> None:
    """Add what a row has to `formatting`. One element stands for all rows in `numbers`."""
    if row.get(f"{_TABLE}visibility") == "collapse":  # under a filter, it is "filter"
        formatting.hidden_rows.update(numbers)
    left = 0
    for cell in row:
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        columns = range(left, left + min(repeats, max_columns))
        left += repeats
        height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
        if height > 1:
            formatting.merges += [((numbers.start, column), (numbers.start + height - 1, column)) for column in columns]
        if (comment := cell.find(f"{_OFFICE}annotation")) is not None:
            text = " ".join("".join(paragraph.itertext()) for paragraph in comment.iterfind(".//{*}p"))
            formatting.comments |= dict.fromkeys(product(numbers, columns), text)
        label = _read_label(cell)
        if label:
            formatting.labels |= dict.fromkeys(product(numbers, columns), label)
        if styles.struck_out and cell.get(f"{_OFFICE}value-type"):
            struck_columns = [column for column in columns if styles.is_struck_out(row, cell, column)]
            formatting.struck_cells.update(product(numbers, struck_columns))


def _read_label(cell: Element) -> str:
    """Return what a number's cell shows beside its figure, after the code of its currency if it has one."""
    value = cell.get(f"{_OFFICE}value")
    if value is None:
        return ""
    paragraphs = ["".join(paragraph.itertext()) for paragraph in cell.iterfind("{*}p")]
    shown = " ".join(paragraphs)
    if value != "0" and paragraphs == [""]:
        return ";;;"  # the number format that shows nothing
    written_point = _WITH_DECIMALS.search(shown)
    if written_point and "".join(written_point.groups()).lstrip("0") == value:
        return '0"."00'  # the number format that shows 249 as 2.49
    label = _SHOWN_FIGURE.sub(" ", shown, count=1).replace("#", "")  # a narrow column shows ###
    return clean_label(f"{cell.get(f'{_OFFICE}currency', '')} {label}")
