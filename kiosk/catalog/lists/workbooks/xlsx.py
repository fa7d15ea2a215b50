"""Read the formatting of an xlsx workbook."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from kiosk.catalog.lists.workbooks.formatting import Address, Formatting, ListFilter, style_labels

_MAX_COLUMN = 16_384
# A sheet's XML has one of these if it hides a row or a column, or has a conditional format.
_MARKERS = (b'hidden="1', b'hidden="t', b"hidden='", b' ht="0', b' width="0', b"dxfId")


class _Package:
    """The zip file of an xlsx, whose parts are found as Excel finds them: in any case, and with either slash."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def read(self, part: str) -> bytes:
        """Return a part's content, which is empty if the workbook lacks that part."""
        member = self._members.get(part.lower())
        return self._archive.read(member) if member else b""

    def parse(self, part: str) -> Element:
        return ElementTree.fromstring(self.read(part) or b"<missing/>")

    def links(self, part: str, kind: str = "") -> dict[str, str]:
        """Return the parts that a part refers to, or those of one kind, by the ids of the links."""
        folder, name = posixpath.split(part)
        parts = {}
        for link in self.parse(f"{folder}/_rels/{name}.rels"):
            if not link.get("Type", "").endswith(kind):
                continue
            target = link.attrib["Target"]
            path = target if target.startswith("xl/") else posixpath.join(folder, target)
            parts[link.attrib["Id"]] = posixpath.normpath(path).lstrip("/")
        return parts


@dataclass
class _Styles:
    """What all sheets of a workbook share. Cells and rules refer to each item by its number."""

    labels: dict[int, str]  # of cell styles
    struck_styles: set[int]
    struck_strings: set[int]  # shared strings, of which a part is struck out
    struck_rule_formats: set[int]  # the formats that conditional formatting applies


def read_xlsx(archive: ZipFile) -> list[Formatting]:
    """Return the formatting of every sheet."""
    package = _Package(archive)
    styles = _read_styles(package)
    parts = package.links("xl/workbook.xml")
    sheets = package.parse("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
    return [_read_sheet(package, parts[_link_id(sheet)], styles) for sheet in sheets]


def _link_id(element: Element) -> str:
    return next(value for name, value in element.items() if name.endswith("}id"))


def _read_styles(package: _Package) -> _Styles:
    root = package.parse("xl/styles.xml")
    codes = {int(tag.attrib["numFmtId"]): tag.get("formatCode", "") for tag in root.iterfind("{*}numFmts/{*}numFmt")}
    cell_styles = root.findall("{*}cellXfs/{*}xf")
    struck_fonts = _find_struck(root.findall("{*}fonts/{*}font"))
    strings = package.read("xl/sharedStrings.xml")
    return _Styles(
        labels=style_labels([int(style.get("numFmtId", 0)) for style in cell_styles], codes),
        struck_styles={index for index, style in enumerate(cell_styles) if int(style.get("fontId", 0)) in struck_fonts},
        struck_strings=_find_struck(list(ElementTree.fromstring(strings))) if b"strike" in strings else set(),
        struck_rule_formats=_find_struck(root.findall("{*}dxfs/{*}dxf")),
    )


def _find_struck(elements: list[Element]) -> set[int]:
    """Return the numbers of the fonts, formats or strings that strike text out."""
    return {number for number, element in enumerate(elements) if _has_strike(element)}


def _has_strike(element: Element) -> bool:
    return any(strike.get("val") not in ("0", "false") for strike in element.iterfind(".//{*}strike"))


def _read_sheet(package: _Package, part: str, styles: _Styles) -> Formatting:
    formatting = Formatting(comments=_read_comments(package, part))
    xml = package.read(part)
    has_struck_text = bool(styles.struck_strings) or b"strike" in xml
    if not (styles.labels or styles.struck_styles or has_struck_text or any(mark in xml for mark in _MARKERS)):
        return formatting  # most sheets are spared the slow parsing

    line = 0
    for _, element in ElementTree.iterparse(BytesIO(xml)):
        if element.tag.endswith("}row"):
            line = int(element.get("r", line + 1))  # a row or cell without an address follows the one before
            _read_row(element, line - 1, styles, has_struck_text, formatting)
            element.clear()
    sheet = element  # the root ends last

    for column in sheet.iterfind("{*}cols/{*}col"):
        if _is_hidden(column, size_attribute="width"):
            last = min(int(column.attrib["max"]), _MAX_COLUMN)
            formatting.hidden_columns.update(range(int(column.attrib["min"]) - 1, last))
    for auto_filter in _find_filters(package, part, sheet):
        _read_filter(auto_filter, formatting)
    for rule in sheet.iterfind(".//{*}cfRule"):
        if int(rule.get("dxfId", -1)) in styles.struck_rule_formats or _has_strike(rule):
            formatting.has_strike_rule = True
    return formatting


def _read_comments(package: _Package, part: str) -> dict[Address, str]:
    """Return the text of each cell's note. Excel writes a threaded comment as a note too."""
    comments = {}
    for linked in package.links(part, kind="/comments").values():
        for comment in package.parse(linked).iterfind("{*}commentList/{*}comment"):
            reference = comment.attrib["ref"]
            line = int(re.findall(r"\d+", reference)[0])
            comments[line - 1, _column_index(reference)] = "".join(comment.itertext())
    return comments


def _read_row(row: Element, number: int, styles: _Styles, has_struck_text: bool, formatting: Formatting) -> None:
    """Add what a row has to `formatting`. Its texts are only searched if the sheet `has_struck_text`."""
    if _is_hidden(row, size_attribute="ht"):
        formatting.hidden_rows.add(number)
    column = -1
    for cell in row:
        reference = cell.get("r")
        column = _column_index(reference) if reference else column + 1
        style = int(cell.get("s", 0))
        if style in styles.labels:
            formatting.labels[number, column] = styles.labels[style]
        if style in styles.struck_styles or (has_struck_text and _is_partly_struck(cell, styles)):
            formatting.struck_cells.add((number, column))


def _is_partly_struck(cell: Element, styles: _Styles) -> bool:
    """Return whether a part of a cell's text is struck out. That text is a shared string, or within the cell."""
    if cell.get("t") == "s":
        return int(cell.findtext("{*}v") or -1) in styles.struck_strings
    return _has_strike(cell)


def _is_hidden(row_or_column: Element, size_attribute: str) -> bool:
    return row_or_column.get("hidden") in ("1", "true") or float(row_or_column.get(size_attribute) or 1) == 0


def _find_filters(package: _Package, part: str, sheet: Element) -> Iterator[Element]:
    """Yield each filter, the sheet's own or a table's."""
    tables = [package.parse(package.links(part)[_link_id(link)]) for link in sheet.iterfind("{*}tableParts/*")]
    for owner in sheet, *tables:
        yield from owner.iterfind("{*}autoFilter")


def _read_filter(auto_filter: Element, formatting: Formatting) -> None:
    """Take the rows that a filter may have hidden out of the hidden ones. One without a condition hides none."""
    reference = auto_filter.get("ref", "")
    lines = re.findall(r"\d+", reference)
    conditions = [column for column in auto_filter.iterfind("{*}filterColumn") if len(column)]
    if not (lines and conditions):
        return
    filtered = {number for number in formatting.hidden_rows if int(lines[0]) <= number < int(lines[-1])}
    formatting.hidden_rows -= filtered
    shown_values = {}
    for condition in conditions:
        listed = condition.find("{*}filters")
        if listed is None:
            return  # a comparison or a colour, which is not evaluated
        values = {item.get("val", "") for item in listed.iterfind("{*}filter")}
        if listed.get("blank") in ("1", "true"):
            values.add("")
        shown_values[_column_index(reference) + int(condition.get("colId", 0))] = values
    formatting.list_filters.append(ListFilter(filtered, shown_values))


def _column_index(reference: str) -> int:
    """Return 0 for "A7", and 26 for "AA7" or "AA7:AB9"."""
    number = 0
    for letter in filter(str.isalpha, reference.partition(":")[0].upper()):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
