"""Read a workbook on standard input, and write its sheets to standard output as JSON.

This runs as a process of its own, with limited memory. calamine allocates a whole sheet up to its farthest cell and
ends the process if it cannot, so one stray cell or damaged byte could otherwise end a kiosk. For a quick start, it
imports nothing from `kiosk`.

calamine gives the values. What it leaves out is read here from the file itself: the text that a number format shows
beside a figure (its "label"), which cells are struck out, the merged cells of an ods, and whether the records of an xls
fit together.
"""

import json
import re
import struct
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum
from io import BytesIO
from itertools import islice, pairwise, product
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

MAX_MEMORY = 2**30  # bytes
STRUCK_OUT = "(struck out)"  # as in sheets.py
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"

Address = tuple[int, int]  # a cell's row and column, counted from 0
Range = tuple[Address, Address]  # its first and last cell


@dataclass
class Formatting:
    """What calamine does not report of one sheet."""

    labels: dict[Address, str] = field(default_factory=dict)  # what a cell's number format shows, such as "€/kg"
    merges: list[Range] = field(default_factory=list)


def main(max_rows: int, max_columns: int) -> None:
    """Write each visible sheet as its name, its numbered rows, and the line, column and text of each format label."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    data = sys.stdin.buffer.read()
    workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    formattings = read_formatting(data, max_rows, max_columns)
    sheets = []
    for metadata, formatting in zip(workbook.sheets_metadata, formattings, strict=True):
        if metadata.typ != SheetTypeEnum.WorkSheet or metadata.visible != SheetVisibleEnum.Visible:
            continue
        try:
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
            formatting.merges += sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # in ods
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        rows, labels = _read_cells(sheet, formatting, max_rows, max_columns)
        max_rows -= len(rows)
        sheets.append([metadata.name, rows, labels])
    sys.stdout.write(json.dumps(sheets))


def _read_cells(
    sheet: CalamineSheet, formatting: Formatting, max_rows: int, max_columns: int
) -> tuple[list[tuple[int, list[str]]], list[tuple[int, int, str]]]:
    """Return the rows that are not blank, each with its line number, and the labels of their figures."""
    if sheet.start is None:
        return [], []
    _, first_column = sheet.start  # calamine leaves out the empty columns before it
    numbered: Iterator[tuple[int, Any]] = enumerate(sheet.iter_rows(preserve_errors=True))
    filled = ((number, row[:max_columns]) for number, row in numbered if row.count("") < len(row))
    rows = dict(islice(filled, max_rows))
    labels = {(number, column - first_column): label for (number, column), label in formatting.labels.items()}

    # A cell that is merged down over several rows, such as their unit, holds for each of them.
    for (top, left), (bottom, _) in formatting.merges:
        column = left - first_column
        if not 0 <= column < len(rows.get(top, [])):
            continue
        for number in range(top + 1, min(bottom, top + max_rows) + 1):
            if number in rows:
                rows[number][column] = rows[top][column]
                labels[number, column] = labels.get((top, column), "")

    shown_labels = [
        (number + 1, column, label)
        for (number, column), label in labels.items()
        if label and 0 <= column < len(rows.get(number, [])) and _shows_label(rows[number][column], label)
    ]
    return [(number + 1, list(map(_to_text, row))) for number, row in rows.items()], shown_labels


def _shows_label(value: object, label: str) -> bool:
    """Return whether a label shows on a value. A number format needs a figure, but text can be struck out too."""
    return value != "" if label == STRUCK_OUT else type(value) in (int, float)


def _to_text(value: object) -> str:
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"  # all of an EAN's digits, and none of a formula's binary noise
    return value.value if isinstance(value, CellError) else str(value)


def read_formatting(data: bytes, max_rows: int, max_columns: int) -> list[Formatting]:
    """Return the formatting of every sheet, in the workbook's order. Raise an error if the file is damaged."""
    if data.startswith(XLS_SIGNATURE):
        return _read_xls(data)
    with ZipFile(BytesIO(data)) as archive:
        if "content.xml" in archive.namelist():
            return _read_ods(archive, max_rows, max_columns)
        return _read_xlsx(archive)


# Excel's number formats

# These show the currency of whoever opens the file, so they say nothing about its prices.
_LOCAL_CURRENCY_FORMATS = frozenset({5, 6, 7, 8, 41, 42, 43, 44})
_FORMAT_TOKEN = re.compile(
    r"""
    "(?P<quoted>[^"]*)" | [\\!](?P<escaped>.) | \[\$(?P<currency>[^\]-]*)[^\]]*\]
    | \[[^\]]*\] | [_*]. | general | standard | g/通用格式 | e[-+] | [\d#?.,@]  # colours, padding and the figure
    | (?P<bare>.)
    """,
    re.IGNORECASE | re.VERBOSE,
)


def format_label(format_id: int, code: str) -> str:
    """Return the text that a number format shows beside a positive figure: "€/kg" for `0.00 "€/kg"`."""
    if format_id in _LOCAL_CURRENCY_FORMATS:
        return ""
    has_conditions = re.search(r"\[[<>=]", code)  # then any of its sections may apply
    label = ""
    for token in _FORMAT_TOKEN.finditer(code):
        if token["bare"] == ";" and not has_conditions:
            break
        if token.lastgroup:
            label += token[token.lastgroup]
    return _clean_label(label)


def _clean_label(label: str) -> str:
    """Drop the blanks and punctuation around a label."""
    return " ".join(label.split()).strip(" .,;:'’-–+*")


# xlsx


def _read_xlsx(archive: ZipFile) -> list[Formatting]:
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def parse(name: str) -> ElementTree.Element:
        return ElementTree.fromstring(archive.read(members[name.lower()]))

    sheets = parse("xl/workbook.xml").findall("{*}sheets/{*}sheet")
    style_labels = _xlsx_style_labels(parse("xl/styles.xml")) if "xl/styles.xml" in members else {}
    if not style_labels:
        return [Formatting() for _ in sheets]
    targets = {link.get("Id"): link.get("Target", "") for link in parse("xl/_rels/workbook.xml.rels")}
    formattings = []
    for sheet in sheets:
        link_id = next(value for name, value in sheet.items() if name.endswith("}id"))
        member = "xl/" + targets[link_id].removeprefix("/").removeprefix("xl/")
        with archive.open(members[member.lower()]) as file:
            rows = (element for _, element in ElementTree.iterparse(file) if element.tag.endswith("}row"))
            formattings.append(Formatting(labels=dict(_xlsx_labels(rows, style_labels))))
    return formattings


def _xlsx_style_labels(styles: ElementTree.Element) -> dict[int, str]:
    """Return the label of each cell style that has one. That of a style which strikes its text out is STRUCK_OUT."""
    codes = {int(tag.attrib["numFmtId"]): tag.get("formatCode", "") for tag in styles.iterfind("{*}numFmts/{*}numFmt")}
    cell_styles = styles.findall("{*}cellXfs/{*}xf")
    labels = _style_labels([int(style.get("numFmtId", 0)) for style in cell_styles], codes)
    struck_fonts = {number for number, font in enumerate(styles.iterfind("{*}fonts/{*}font")) if _is_struck_out(font)}
    for number, style in enumerate(cell_styles):
        if int(style.get("fontId", 0)) in struck_fonts:
            labels[number] = STRUCK_OUT
    return labels


def _is_struck_out(font: ElementTree.Element) -> bool:
    return any(strike.get("val") not in ("0", "false") for strike in font.iterfind("{*}strike"))


def _style_labels(format_ids: list[int], codes: dict[int, str]) -> dict[int, str]:
    labels = (format_label(format_id, codes.get(format_id, "")) for format_id in format_ids)
    return {style: label for style, label in enumerate(labels) if label}


def _xlsx_labels(rows: Iterator[ElementTree.Element], style_labels: dict[int, str]) -> Iterator[tuple[Address, str]]:
    line = 0
    for row in rows:
        line = int(row.get("r", line + 1))  # a row or cell without an address follows the one before
        column = -1
        for cell in row:
            reference = cell.get("r")
            column = _column_index(reference) if reference else column + 1
            label = style_labels.get(int(cell.get("s", 0)))
            if label:
                yield (line - 1, column), label
        row.clear()


def _column_index(reference: str) -> int:
    """Return 0 for "A7", and 26 for "AA7"."""
    number = 0
    for letter in filter(str.isalpha, reference.upper()):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


# ods

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_SHOWN_FIGURE = re.compile(r"\d(?:[\d.,'’\s]*\d)?(?:E[-+]?\d+)?", re.IGNORECASE)


class _OdsStyles:
    """Knows which styles of an ods strike text out, and the default style of each column of the current sheet."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.struck_out: set[str] = set()

    def add(self, style: ElementTree.Element) -> None:
        """Note a style that strikes text out, or inherits that from one which was added before."""
        is_struck_out = style.get(f"{_STYLE}parent-style-name") in self.struck_out
        for properties in style.iterfind(f"{_STYLE}text-properties"):
            if line := properties.get(f"{_STYLE}text-line-through-style"):
                is_struck_out = line != "none"
        if is_struck_out:
            self.struck_out.add(style.attrib[f"{_STYLE}name"])

    def is_struck_out(self, row: ElementTree.Element, cell: ElementTree.Element, column: int) -> bool:
        """Return whether a cell's value is struck out, by its own style, its row's, its column's or its text's."""
        column_style = self.columns[column] if column < len(self.columns) else ""
        cell_style = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name") or column_style
        text_styles = [span.get(f"{_TEXT}style-name", "") for span in cell.iterfind("{*}p/{*}span")]
        return not self.struck_out.isdisjoint([cell_style, *text_styles])


def _read_ods(archive: ZipFile, max_rows: int, max_columns: int) -> list[Formatting]:
    styles = _OdsStyles()
    if "styles.xml" in archive.namelist():
        for style in ElementTree.fromstring(archive.read("styles.xml")).iterfind("{*}styles/{*}style"):
            styles.add(style)
    formattings = []
    formatting = Formatting()
    top = 0
    with archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == f"{_STYLE}style":
                styles.add(element)
            elif element.tag == f"{_TABLE}table-column":
                repeats = int(element.get(f"{_TABLE}number-columns-repeated", 1))
                styles.columns += [element.get(f"{_TABLE}default-cell-style-name", "")] * min(repeats, max_columns)
            elif element.tag == f"{_TABLE}table-row":
                repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                _read_ods_row(element, range(top, top + min(repeats, max_rows)), max_columns, styles, formatting)
                top += repeats
                element.clear()
            elif element.tag == f"{_TABLE}table":
                formattings.append(formatting)
                formatting = Formatting()
                styles.columns.clear()
                top = 0
    return formattings


def _read_ods_row(
    row: ElementTree.Element, numbers: range, max_columns: int, styles: _OdsStyles, formatting: Formatting
) -> None:
    """Add a row's merges and labels to `formatting`. One element stands for all rows in `numbers`."""
    left = 0
    for cell in row:
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        columns = range(left, left + min(repeats, max_columns))
        left += repeats
        height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
        if height > 1:
            formatting.merges += [((numbers.start, column), (numbers.start + height - 1, column)) for column in columns]
        label = _ods_label(cell)
        if label:
            formatting.labels |= dict.fromkeys(product(numbers, columns), label)
        if styles.struck_out and cell.get(f"{_OFFICE}value-type"):
            struck_columns = [column for column in columns if styles.is_struck_out(row, cell, column)]
            formatting.labels |= dict.fromkeys(product(numbers, struck_columns), STRUCK_OUT)


def _ods_label(cell: ElementTree.Element) -> str:
    """Return what a number's cell shows beside its figure, after the code of its currency if it has one."""
    if cell.get(f"{_OFFICE}value") is None:
        return ""
    shown = " ".join("".join(paragraph.itertext()) for paragraph in cell.iterfind("{*}p"))
    label = _SHOWN_FIGURE.sub(" ", shown, count=1).replace("#", "")  # a narrow column shows ###
    return _clean_label(f"{cell.get(f'{_OFFICE}currency', '')} {label}")


# xls, as specified in [MS-XLS]


class XlsRecord(IntEnum):
    """The types of xls record that are read here, or that may follow a cell."""

    FORMULA = 0x0006
    EOF = 0x000A
    FONT = 0x0031
    CONTINUE = 0x003C
    BOUND_SHEET = 0x0085
    MUL_RK = 0x00BD
    MUL_BLANK = 0x00BE
    RICH_STRING = 0x00D6
    DB_CELL = 0x00D7
    XF = 0x00E0
    MERGED_CELLS = 0x00E5
    DRAWING = 0x00EC
    LABEL_SST = 0x00FD
    DIMENSIONS = 0x0200
    BLANK = 0x0201
    NUMBER = 0x0203
    LABEL = 0x0204
    BOOL_ERR = 0x0205
    STRING = 0x0207
    ROW = 0x0208
    ARRAY = 0x0221
    WINDOW = 0x023E
    RK = 0x027E
    FORMAT = 0x041E
    SHARED_FORMULA = 0x04BC
    BOF = 0x0809


_BIFF8 = 0x0600  # the version since Excel 97
_STRIKEOUT_FLAG = 0x08
_SKIPPED_FONT = 4  # no font has this number
_TEXT_RECORDS = (XlsRecord.LABEL_SST, XlsRecord.LABEL, XlsRecord.RICH_STRING, XlsRecord.BOOL_ERR)
_VALUE_RECORDS = (XlsRecord.NUMBER, XlsRecord.RK, XlsRecord.MUL_RK, XlsRecord.FORMULA, *_TEXT_RECORDS)
_FIXED_SIZES: dict[int, int] = {
    XlsRecord.NUMBER: 14,
    XlsRecord.RK: 10,
    XlsRecord.LABEL_SST: 10,
    XlsRecord.ROW: 16,
    XlsRecord.EOF: 0,
}
_RECORDS_AMONG_CELLS = frozenset(XlsRecord)


class DamagedWorkbook(Exception):
    """The records of an xls contradict each other."""


def _read_xls(data: bytes) -> list[Formatting]:
    from olefile import OleFileIO

    with OleFileIO(BytesIO(data)) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    is_biff8 = struct.unpack_from("<4xH", stream) == (_BIFF8,)
    codes = {}
    format_ids: list[int] = []
    sheet_offsets: list[int] = []
    records, end = _read_xls_part(stream, 0)
    for record, body in records:
        if record == XlsRecord.FORMAT:
            (format_id,) = struct.unpack_from("<H", body)
            codes[format_id] = _xls_format_code(body, is_biff8)
        elif record == XlsRecord.XF:
            format_ids += struct.unpack_from("<2xH", body)
        elif record == XlsRecord.BOUND_SHEET:
            sheet_offsets += struct.unpack_from("<I", body)
    style_labels = _style_labels(format_ids, codes) | dict.fromkeys(_xls_struck_styles(records), STRUCK_OUT)
    formattings = []
    part_ends = [end]
    for offset in sheet_offsets:
        records, end = _read_xls_part(stream, offset)
        part_ends.append(end)
        styles = _xls_cell_styles(records)
        _check_xls_sheet(records, styles.keys(), is_biff8)
        labels = {address: style_labels[style] for address, style in styles.items() if style in style_labels}
        formattings.append(Formatting(labels=labels))
    # A part that follows another, and that the list of sheets lacks, is a lost sheet.
    if any(stream.startswith(struct.pack("<H", XlsRecord.BOF), end) for end in set(part_ends) - set(sheet_offsets)):
        raise DamagedWorkbook
    return formattings


def _read_xls_part(stream: bytes, offset: int) -> tuple[list[tuple[int, bytes]], int]:
    """Return the records of the part that begins at `offset`, without those of its charts, and where it ends."""
    records: list[tuple[int, bytes]] = []
    depth = 0
    while True:
        record, size = struct.unpack_from("<HH", stream, offset)
        body = stream[offset + 4 : offset + 4 + size]
        offset += 4 + size
        if record == XlsRecord.BOF:
            depth += 1
        elif depth == 0 or size != _FIXED_SIZES.get(record, size):
            raise DamagedWorkbook
        elif record == XlsRecord.EOF:
            depth -= 1
            if depth == 0:
                return records, offset
        elif depth == 1:
            records.append((record, body))


def _xls_struck_styles(records: list[tuple[int, bytes]]) -> list[int]:
    """Return the numbers of the styles whose font strikes text out."""
    font_flags = [struct.unpack_from("<2xH", body)[0] for record, body in records if record == XlsRecord.FONT]
    font_flags.insert(_SKIPPED_FONT, 0)
    struck_fonts = {number for number, flags in enumerate(font_flags) if flags & _STRIKEOUT_FLAG}
    style_fonts = [struct.unpack_from("<H", body)[0] for record, body in records if record == XlsRecord.XF]
    return [style for style, font in enumerate(style_fonts) if font in struck_fonts]


def _xls_format_code(body: bytes, is_biff8: bool) -> str:
    if not is_biff8:
        return body[3:].decode("cp1252", errors="replace")  # after the format's id and the text's length
    (is_wide,) = struct.unpack_from("<4x?", body)
    return body[5:].decode("utf-16-le" if is_wide else "latin-1", errors="replace")


def _xls_cell_styles(records: list[tuple[int, bytes]]) -> dict[Address, int]:
    """Return the style of each cell that has a value. Raise DamagedWorkbook if two cells have one address."""
    styles = {}
    for record, body in records:
        if record in _VALUE_RECORDS:
            for address, style in _xls_cells(record, body):
                if address in styles:
                    raise DamagedWorkbook
                styles[address] = style
    return styles


def _check_xls_sheet(records: list[tuple[int, bytes]], addresses: Collection[Address], is_biff8: bool) -> None:
    """Raise DamagedWorkbook if the cells do not fit what the sheet says of its size and rows.

    An xls has no checksum, so a changed figure or letter cannot be noticed; a cell that has moved or vanished mostly
    can. Some programs write no sizes or no row records, and are held only to what they do write.
    """
    row_spans = {}
    for record, body in records:
        if record == XlsRecord.ROW:
            number, start, end = struct.unpack_from("<HHH", body)
            row_spans[number] = range(start, end + 1)  # some programs give the last column, and not the one after it
        elif record == XlsRecord.DIMENSIONS:
            # Only the far edges count, as some programs number the first row and column from 1.
            _, bottom, _, right = struct.unpack_from("<IIHH" if is_biff8 else "<HHHH", body)
            is_inside = (number <= bottom and column <= right for number, column in addresses)
            if bottom and right and not all(is_inside):
                raise DamagedWorkbook
    for number, column in addresses:
        if len(row_spans.get(number, ())) > 1 and column not in row_spans[number]:
            raise DamagedWorkbook

    # A record of an unknown type that begins with a free address, right beside a cell, was a cell itself.
    for (before, _), (record, body) in pairwise(records):
        if before in (XlsRecord.ROW, *_VALUE_RECORDS) and record not in _RECORDS_AMONG_CELLS and len(body) >= 10:
            number, column = struct.unpack_from("<HH", body)
            has_neighbour = (number, column - 1) in addresses or (number, column + 1) in addresses
            if has_neighbour and (number, column) not in addresses:
                raise DamagedWorkbook


def _xls_cells(record: int, body: bytes) -> Iterator[tuple[Address, int]]:
    """Yield the address and style of each cell in a record."""
    number, column, style = struct.unpack_from("<HHH", body)
    if record != XlsRecord.MUL_RK:
        yield (number, column), style
        return
    # Between the address and the last column's number, each cell has its style and four bytes of value.
    for offset, (style,) in enumerate(struct.iter_unpack("<H4x", body[4:-2])):
        yield (number, column + offset), style


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
