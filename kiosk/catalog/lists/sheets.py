"""Turn a text file or a workbook into numbered rows of text, within limits of size and time."""

import codecs
import csv
import io
import json
import logging
import re
import struct
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from kiosk.catalog.cells import HAN, HAS_HAN, shorten
from kiosk.catalog.kinds.matching import match_kind
from kiosk.errors import UserError
from kiosk.files import first_bytes
from kiosk.messages import _, join_messages

MAX_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 50_000
MAX_COLUMNS = 200
MAX_TITLE_ROWS = 30  # how far down the header may stand
WORKBOOK_TIMEOUT = 60  # seconds
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = "\t;,|，"
_WORKBOOK_READER = "kiosk.catalog.lists.workbooks"
_XLS_START = b"\xd0\xcf\x11\xe0"
_ZIP_START = b"PK\x03\x04"
_ZIP_END = b"PK\x05\x06"  # begins the last record of a zip file
_ZIP_END_SIZE = 22
_ZIP_END_COUNT_OFFSET = 10
_COUNT_IS_IN_ZIP64 = 0xFFFF
_CYRILLIC_WORD = re.compile("«?(?:[А-ЯЁ]?[а-яё]+|[А-ЯЁ]+)»?|[№–—€]")
_MIN_CYRILLIC_LETTERS = 3  # two are one Chinese character
_MIN_CYRILLIC_CAPITALS = 5
# What a Chinese store's list in UTF-8 may hold beside ASCII. Chinese in GBK that passes for UTF-8 gives other things.
_USUAL_UNICODE = re.compile(
    f"[{HAN}\u2000-\u20cf\u3000-\u30ff\uff00-\uffef¥]"  # Chinese, punctuation and currencies
    "|(?<=[A-Za-z0-9])[\xa0-ſ]+|[\xa0-ſ]+(?=[A-Za-z0-9])"  # accents and signs in a Western word
    "|[А-ЯЁ]?[а-яё]{3,}"
)
_FEW_WORDS = 3  # so little text may by chance be well-formed in another encoding

Row = tuple[int, list[str]]  # the line number that an editor shows, and the cells


class UnreadableSheet(UserError):
    """The file is damaged, too large, or in a format that is not read."""


@dataclass(frozen=True)
class SheetFormatting:
    """What a workbook's sheet shows other than its values. A cell is named by its line and its column's index."""

    labels: dict[tuple[int, int], str] = field(default_factory=dict)  # what a number format adds, such as "€/kg"
    struck_cells: set[tuple[int, int]] = field(default_factory=set)  # any of their text is struck out
    comments: dict[tuple[int, int], str] = field(default_factory=dict)
    hidden_lines: set[int] = field(default_factory=set)  # other than those that a filter hides
    hidden_columns: set[int] = field(default_factory=set)
    has_strike_rule: bool = False  # a conditional format can strike cells out


@dataclass(frozen=True)
class RawSheet:
    """The cells of a text file, or of one sheet of a workbook."""

    rows: list[Row]  # those that are not blank
    name: str = ""  # in a workbook
    separator: str = ""  # in a text file
    formatting: SheetFormatting = field(default_factory=SheetFormatting)


def has_sheet_suffix(path: Path) -> bool:
    """Return whether a file is named like a price list. A spreadsheet's lock file beside an open one is not."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~"))


def read_sheet_bytes(path: Path) -> bytes:
    """Read a file, or enough of it for `read_sheets` to see that it is too large."""
    return first_bytes(path, MAX_BYTES + 1)


def read_sheets(
    path: Path,
    data: bytes,
    code_page: str,
    is_header: Callable[[list[str]], bool],
    read_fixed_width: Callable[[str], RawSheet | None] = lambda text: None,
) -> list[RawSheet]:
    """Return a workbook's visible sheets, or a text file as one. `path` is only for messages."""
    if len(data) > MAX_BYTES:
        raise too_large_error(
            _("{path} is over {limit} MB, the limit for a price list.", path=path, limit=MAX_BYTES // 10**6)
        )
    if is_workbook(data):
        sheets = _read_workbook(path, data)
    else:
        text = _decode(path, data, code_page)
        sheets = [read_fixed_width(text) or _read_text(path, text, is_header)]
    if sum(len(sheet.rows) for sheet in sheets) > MAX_ROWS + MAX_TITLE_ROWS:
        raise too_many_rows_error(path)
    return sheets


def is_workbook(data: bytes) -> bool:
    return _is_zip(data) or data.startswith(_XLS_START)


def _is_zip(data: bytes) -> bool:
    """Return whether either end of a file is that of a zip, as the other may be damaged."""
    return data.startswith(_ZIP_START) or data[-_ZIP_END_SIZE:].startswith(_ZIP_END)


def too_many_rows_error(path: Path) -> UnreadableSheet:
    return too_large_error(_("{path} has over {limit:,} rows, the limit for a price list.", path=path, limit=MAX_ROWS))


def too_large_error(cause: str) -> UnreadableSheet:
    return UnreadableSheet(join_messages(" ", [cause, _("Split it, or keep only what this scale sells.")]))


def _decode(path: Path, data: bytes, code_page: str) -> str:
    """Return the text of a file that is in Unicode or in the store's code page."""
    from bs4 import UnicodeDammit

    if _has_few_chinese_names(data, code_page):
        return data.decode(code_page, errors="replace")
    if word := _find_ambiguous_word(data, code_page):
        raise UnreadableSheet(
            _(
                '{path} may be in UTF-8 or in {code_page}, where it holds "{word}". '
                "Save it as xlsx, or as CSV UTF-8 with a byte order mark.",
                path=path,
                code_page=code_page,
                word=word,
            )
        )
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # the rows that lost characters are named instead
    decoded = UnicodeDammit(data, user_encodings=["utf-8", code_page])
    text = decoded.unicode_markup or ""
    is_double_byte = decoded.original_encoding == code_page.lower() and len(text) < len(data)
    if is_double_byte and (word := _find_cyrillic_word(data)):
        raise UnreadableSheet(
            _(
                '{path} is not in {code_page}: it seems to hold Cyrillic, such as "{word}". Save it as UTF-8.',
                path=path,
                code_page=code_page,
                word=word,
            )
        )
    return text


def _has_few_chinese_names(data: bytes, code_page: str) -> bool:
    """Return whether all that is not ASCII, read in the code page, is a few Chinese names of produce.

    In GBK, 山药 is also well-formed UTF-8, and 绿葡萄 is a word of Cyrillic capitals.
    """
    matches = re.finditer(r"[^\x00-\x7f]+", data.decode(code_page, errors="replace"))
    words = [match[0] for match in islice(matches, _FEW_WORDS + 1)]
    if not 0 < len(words) <= _FEW_WORDS:
        return False
    return all(re.fullmatch(f"[{HAN}]+", word) and match_kind(word) for word in words)


def _find_ambiguous_word(data: bytes, code_page: str) -> str:
    """Return a word of a file that is everyday Chinese in the code page, and also well-formed but unusual UTF-8."""
    if data.isascii() or data.startswith(codecs.BOM_UTF8):
        return ""
    try:
        words = re.findall(r"[^\x00-\x7f]+", data.decode(code_page))
        unusual = _USUAL_UNICODE.sub("", data.decode("utf-8"))
    except UnicodeDecodeError:
        return ""
    if unusual.isascii() or not all(map(_is_everyday_chinese, set("".join(words)))):
        return ""
    return shorten(words[0])


def _is_everyday_chinese(character: str) -> bool:
    """Return whether a character is in the basic set of simplified or of traditional Chinese."""
    is_basic = any(character.encode(charset, errors="ignore") for charset in ("gb2312", "big5"))
    return is_basic and bool(HAS_HAN.match(character))


def _find_cyrillic_word(data: bytes) -> str:
    """Return a word of the file if it is all well-formed cp1251, which also decodes as GBK, into the wrong names.

    Chinese that is read as cp1251 has signs among its letters, and capitals in the middle of words. Only a few
    characters in a row can pass for capitals by chance, so those count if there are many.
    """
    words = re.findall(r"[^\x00-\x7f]+", data.decode("cp1251", errors="replace"))
    if not all(map(_CYRILLIC_WORD.fullmatch, words)):
        return ""
    if "".join(words).isupper():
        return words[0] if sum(map(len, words)) >= _MIN_CYRILLIC_CAPITALS else ""
    return next((word for word in words if len(word) >= _MIN_CYRILLIC_LETTERS), "")


def _read_text(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> RawSheet:
    separator = _find_separator(text, is_header)
    rows = list(islice(_split(text, separator, path), MAX_ROWS + MAX_TITLE_ROWS + 1))
    return RawSheet(rows, separator=separator)


def _find_separator(text: str, is_header: Callable[[list[str]], bool]) -> str:
    """Return the separator that shows a header, or else the one that splits the most of the first lines."""
    split_lines = dict.fromkeys(_SEPARATORS, 0)
    for separator in _SEPARATORS:
        if separator not in text:
            continue
        first_rows = [cells for _line, cells in islice(_split(text, separator), MAX_TITLE_ROWS)]
        if any(map(is_header, first_rows)):
            return separator
        split_lines[separator] = sum(len(cells) > 1 for cells in first_rows)
    return max(split_lines, key=lambda separator: split_lines[separator])


def _split(text: str, separator: str, path: Path | None = None) -> Iterator[Row]:
    """Yield the rows that are not blank. Bad quoting is refused if `path` is given, and else ends the rows."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _has_swallowed_rows(cells, separator):
                raise csv.Error(_("a quotation mark is not closed"))
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if path:
            cause = _("{path}, line {line}: {error}. Nothing was changed.", path=path, line=line, error=str(error))
            remedy = _("Correct the quotation marks on that line, or save the file again from a spreadsheet.")
            raise UnreadableSheet(join_messages(" ", [cause, remedy])) from None


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """Tell an unclosed quote from a description of several lines: the rows that it takes in have cells of figures."""
    for cell in cells:
        _first_line, *later_lines = cell.split("\n")
        for line in later_lines:
            if separator in line and any(part.strip(' "').isdecimal() for part in line.split(separator)):
                return True
    return False


def _read_workbook(path: Path, data: bytes) -> list[RawSheet]:
    """Read a workbook in a process of its own, which may run out of memory without harm."""
    if _is_zip(data):
        _check_zip(path, data)
    max_rows = MAX_ROWS + MAX_TITLE_ROWS + 1  # one more shows that there are too many
    command = [sys.executable, "-P", "-m", _WORKBOOK_READER, str(max_rows), str(MAX_COLUMNS)]
    try:
        process = subprocess.run(command, input=data, capture_output=True, timeout=WORKBOOK_TIMEOUT, check=True)
    except subprocess.SubprocessError as error:
        raise _unreadable(path) from error
    sheets = []
    for sheet in json.loads(process.stdout):
        formatting = SheetFormatting(
            labels={(line, column): label for line, column, label in sheet["labels"]},
            struck_cells={(line, column) for line, column in sheet["struck_cells"]},
            comments={(line, column): text for line, column, text in sheet["comments"]},
            hidden_lines=set(sheet["hidden_lines"]),
            hidden_columns=set(sheet["hidden_columns"]),
            has_strike_rule=sheet["has_strike_rule"],
        )
        rows = [(line, cells) for line, cells in sheet["rows"]]
        sheets.append(RawSheet(rows, sheet["name"], formatting=formatting))
    return sheets


def _check_zip(path: Path, data: bytes) -> None:
    """Refuse a damaged or oversized workbook. The reader stops at a sheet's last cell, before its checksum."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            is_too_large = sum(member.file_size for member in members) > MAX_UNPACKED_BYTES
            # A damaged entry of the zip's directory can hide those after it. Its end record says how many there are.
            (stated_count,) = struct.unpack_from("<H", data, data.rindex(_ZIP_END) + _ZIP_END_COUNT_OFFSET)
            if not is_too_large and (stated_count not in (len(members), _COUNT_IS_IN_ZIP64) or archive.testzip()):
                raise zipfile.BadZipFile
    except Exception as error:  # zipfile raises errors of almost any type for bad bytes
        raise _unreadable(path) from error
    if is_too_large:
        raise too_large_error(
            _(
                "{path} unpacks to over {limit} MB, the limit for a price list.",
                path=path,
                limit=MAX_UNPACKED_BYTES // 10**6,
            )
        )


def _unreadable(path: Path) -> UnreadableSheet:
    return UnreadableSheet(
        _(
            "{path} is not a readable workbook. It may be damaged, have a password, or have cells far outside its "
            "table. Save the table again as xlsx or CSV.",
            path=path,
        )
    )
