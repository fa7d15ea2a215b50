"""Read the formatting of an xls workbook, and check that its records fit together. [MS-XLS] specifies them."""

import struct
from bisect import bisect_left
from collections.abc import Collection, Iterator
from enum import IntEnum
from io import BytesIO
from itertools import accumulate, pairwise, takewhile

from kiosk.catalog.lists.workbooks.formatting import Address, Formatting, style_labels

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"

Records = list[tuple[int, bytes]]  # the type and the body of each


class XlsRecord(IntEnum):
    """The types of xls record that are read here, or that may follow a cell."""

    FORMULA = 0x0006
    EOF = 0x000A
    NAME = 0x0018
    FONT = 0x0031
    CONTINUE = 0x003C
    COLUMN = 0x007D
    BOUND_SHEET = 0x0085
    FILTER_MODE = 0x009B
    MUL_RK = 0x00BD
    MUL_BLANK = 0x00BE
    RICH_STRING = 0x00D6
    DB_CELL = 0x00D7
    XF = 0x00E0
    MERGED_CELLS = 0x00E5
    DRAWING = 0x00EC
    SST = 0x00FC
    LABEL_SST = 0x00FD
    RULE = 0x01B1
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
    RULE_2007 = 0x087A


_BIFF8 = 0x0600  # the version since Excel 97
_HIDDEN_ROW_FLAG = 0x20
_HIDDEN_COLUMN_FLAG = 0x01
_STRUCK_FONT_FLAG = 0x08
_IS_WIDE_FLAG = 0x01  # this and the next two are a shared string's
_HAS_PHONETICS_FLAG = 0x04
_HAS_RUNS_FLAG = 0x08
_RULE_FORMAT_OFFSETS: dict[int, int] = {XlsRecord.RULE: 6, XlsRecord.RULE_2007: 22}
_RULE_HAS_NUMBER_FORMAT_FLAG = 1 << 25
_RULE_HAS_FONT_FLAG = 1 << 26
_RULE_STRIKES_FLAG = 0x80
_FILTER_NAME = b"\x00\x0d"  # the built-in name _FilterDatabase
_AREA_TOKEN = 0x3B
_NOTE_RECORD = 0x001C
_OBJECT_RECORD = 0x005D
_OBJECT_TEXT_RECORD = 0x01B6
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


def read_xls(data: bytes) -> list[Formatting]:
    """Return the formatting of every sheet. Raise DamagedWorkbook if a cell or a sheet is lost or out of place."""
    from olefile import OleFileIO

    with OleFileIO(BytesIO(data)) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    is_biff8 = struct.unpack_from("<4xH", stream) == (_BIFF8,)
    shared, end = _read_part(stream, 0)
    format_ids = [_uint16(body, 2) for body in _bodies(shared, XlsRecord.XF)]
    codes = {_uint16(body, 0): _format_code(body, is_biff8) for body in _bodies(shared, XlsRecord.FORMAT)}
    labels = style_labels(format_ids, codes)
    struck_fonts = _find_struck_fonts(shared)
    style_fonts = [_uint16(body, 0) for body in _bodies(shared, XlsRecord.XF)]
    struck_styles = {style for style, font in enumerate(style_fonts) if font in struck_fonts}
    struck_strings = _find_struck_strings(shared, struck_fonts) if struck_fonts else set()
    filter_rows = _find_filter_rows(shared) if is_biff8 else {}

    formattings = []
    part_ends = {end}
    sheet_offsets = [_uint32(body, 0) for body in _bodies(shared, XlsRecord.BOUND_SHEET)]
    for sheet_number, offset in enumerate(sheet_offsets, 1):
        records, end = _read_part(stream, offset)
        part_ends.add(end)
        styles = _cell_styles(records)
        _check_sheet(records, styles.keys(), is_biff8)
        struck_cells = {address for address, style in styles.items() if style in struck_styles}
        formatting = Formatting(
            labels={address: labels[style] for address, style in styles.items() if style in labels},
            struck_cells=struck_cells | _find_cells_with_strings(records, struck_strings),
            hidden_rows=_find_hidden_rows(records, filter_rows.get(sheet_number, range(0))),
            comments=_read_comments(records, is_biff8),
            hidden_columns=_find_hidden_columns(records),
            has_strike_rule=any(
                _is_strike_rule(record, body) for record, body in records if record in _RULE_FORMAT_OFFSETS
            ),
        )
        formattings.append(formatting)
    # A part that follows another, and that the list of sheets lacks, is a lost sheet.
    if any(stream.startswith(struct.pack("<H", XlsRecord.BOF), end) for end in part_ends - set(sheet_offsets)):
        raise DamagedWorkbook
    return formattings


def _uint16(body: bytes, offset: int) -> int:
    return int.from_bytes(body[offset : offset + 2], "little")


def _uint32(body: bytes, offset: int) -> int:
    return int.from_bytes(body[offset : offset + 4], "little")


def _bodies(records: Records, wanted: XlsRecord) -> list[bytes]:
    return [body for record, body in records if record == wanted]


def _read_part(stream: bytes, offset: int) -> tuple[Records, int]:
    """Return the records of the part that begins at `offset`, without those of its charts, and where it ends."""
    records: Records = []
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


def _format_code(body: bytes, is_biff8: bool) -> str:
    if not is_biff8:
        return body[3:].decode("cp1252", errors="replace")  # after the format's id and the text's length
    (is_wide,) = struct.unpack_from("<4x?", body)
    return body[5:].decode("utf-16-le" if is_wide else "latin-1", errors="replace")


def _read_comments(records: Records, is_biff8: bool) -> dict[Address, str]:
    """Return the beginning of each cell's comment. Since Excel 97, its text is that of a drawn object."""
    texts = {}
    object_id = 0
    for (record, body), (next_record, next_body) in pairwise(records):
        if record == _OBJECT_RECORD:
            object_id = _uint16(body, 6)
        elif record == _OBJECT_TEXT_RECORD and next_record == XlsRecord.CONTINUE:
            encoding = "utf-16-le" if next_body[0] & _IS_WIDE_FLAG else "latin-1"
            texts[object_id] = next_body[1:].decode(encoding, errors="replace")
    comments = {}
    for record, body in records:
        if record == _NOTE_RECORD:
            text = texts.get(_uint16(body, 6), "") if is_biff8 else body[6:].decode("cp1252", errors="replace")
            comments[_uint16(body, 0), _uint16(body, 2)] = text
    return comments


# What is hidden or struck out


def _find_hidden_rows(records: Records, filter_rows: range) -> set[int]:
    """Return the hidden rows, other than those of a filter that has a condition."""
    hidden = {_uint16(body, 0) for body in _bodies(records, XlsRecord.ROW) if _uint16(body, 12) & _HIDDEN_ROW_FLAG}
    return hidden.difference(filter_rows) if _bodies(records, XlsRecord.FILTER_MODE) else hidden


def _find_filter_rows(shared: Records) -> dict[int, range]:
    """Return the rows below the header of each sheet's filter, by the sheet's number from 1."""
    rows = {}
    for body in _bodies(shared, XlsRecord.NAME):
        if body[14:16] == _FILTER_NAME and body[16] == _AREA_TOKEN:
            sheet_number, header, last = struct.unpack_from("<8xH9xHH", body)
            rows[sheet_number] = range(header + 1, last + 1)
    return rows


def _find_hidden_columns(records: Records) -> set[int]:
    hidden: set[int] = set()
    for body in _bodies(records, XlsRecord.COLUMN):
        first, last, width, _style, flags = struct.unpack_from("<HHHHB", body)
        if flags & _HIDDEN_COLUMN_FLAG or not width:
            hidden.update(range(first, last + 1))
    return hidden


def _find_struck_fonts(shared: Records) -> set[int]:
    font_flags = [_uint16(body, 2) for body in _bodies(shared, XlsRecord.FONT)]
    font_flags.insert(_SKIPPED_FONT, 0)
    return {number for number, flags in enumerate(font_flags) if flags & _STRUCK_FONT_FLAG}


def _find_struck_strings(shared: Records, struck_fonts: set[int]) -> set[int]:
    """Return the numbers of the shared strings of which a part has one of these fonts."""
    start = next((index for index, (record, _) in enumerate(shared) if record == XlsRecord.SST), None)
    if start is None:
        return set()
    following = takewhile(lambda entry: entry[0] == XlsRecord.CONTINUE, shared[start + 1 :])
    strings = _SharedStrings([body for _, body in [shared[start], *following]])
    return {number for number, fonts in enumerate(strings.read_fonts()) if not struck_fonts.isdisjoint(fonts)}


class _SharedStrings:
    """Reads the table of a workbook's texts, which is cut into several records at any place."""

    def __init__(self, bodies: list[bytes]) -> None:
        self._data = BytesIO(b"".join(bodies))
        self._record_ends = list(accumulate(map(len, bodies)))

    def read_fonts(self) -> Iterator[list[int]]:
        """Yield, for each string, the fonts that its parts have of their own."""
        self._data.seek(8)  # two counts
        while self._data.tell() < self._record_ends[-1]:
            length, flags = struct.unpack("<HB", self._data.read(3))
            run_count = _uint16(self._data.read(2), 0) if flags & _HAS_RUNS_FLAG else 0
            phonetic_size = _uint32(self._data.read(4), 0) if flags & _HAS_PHONETICS_FLAG else 0
            self._skip_characters(length, flags)
            yield [font for _start, font in struct.iter_unpack("<HH", self._data.read(4 * run_count))]
            self._data.read(phonetic_size)

    def _skip_characters(self, count: int, flags: int) -> None:
        """Skip a text. Where it goes on in the next record, new flags give the size of its characters."""
        while True:
            size = 2 if flags & _IS_WIDE_FLAG else 1
            position = self._data.tell()
            record_end = self._record_ends[bisect_left(self._record_ends, position)]
            skipped = min(count, (record_end - position) // size)
            self._data.read(skipped * size)
            count -= skipped
            if not count:
                return
            (flags,) = self._data.read(1)


def _find_cells_with_strings(records: Records, strings: set[int]) -> set[Address]:
    bodies = _bodies(records, XlsRecord.LABEL_SST) if strings else []
    return {(_uint16(body, 0), _uint16(body, 2)) for body in bodies if _uint32(body, 6) in strings}


def _is_strike_rule(record: int, body: bytes) -> bool:
    """Return whether a rule of conditional formatting strikes text out. Its format is a DXFN structure."""
    rule_format = body[_RULE_FORMAT_OFFSETS[record] :]
    flags = _uint32(rule_format, 0)
    font_offset = 6
    if flags & _RULE_HAS_NUMBER_FORMAT_FLAG:  # that comes first, as an id or as a code that begins with its size
        is_code = _uint16(rule_format, 4) & 1
        font_offset += _uint16(rule_format, 6) if is_code else 2
    font_style = _uint32(rule_format, font_offset + 68)
    unchanged_styles = _uint32(rule_format, font_offset + 88)
    return bool(flags & _RULE_HAS_FONT_FLAG and font_style & ~unchanged_styles & _RULE_STRIKES_FLAG)


# The cells, and whether they fit together


def _cell_styles(records: Records) -> dict[Address, int]:
    """Return the style of each cell that has a value. Raise DamagedWorkbook if two cells have one address."""
    styles = {}
    for record, body in records:
        if record in _VALUE_RECORDS:
            for address, style in _cells_in(record, body):
                if address in styles:
                    raise DamagedWorkbook
                styles[address] = style
    return styles


def _check_sheet(records: Records, addresses: Collection[Address], is_biff8: bool) -> None:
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


def _cells_in(record: int, body: bytes) -> Iterator[tuple[Address, int]]:
    """Yield the address and style of each cell in a record."""
    number, column, style = struct.unpack_from("<HHH", body)
    if record != XlsRecord.MUL_RK:
        yield (number, column), style
        return
    # Between the address and the last column's number, each cell has its style and four bytes of value.
    for offset, (style,) in enumerate(struct.iter_unpack("<H4x", body[4:-2])):
        yield (number, column + offset), style
