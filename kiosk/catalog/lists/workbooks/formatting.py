"""Define what is read of a sheet's formatting, and find the text that one of Excel's number formats shows."""

import re
from dataclasses import dataclass, field

Address = tuple[int, int]  # a cell's row and column, counted from 0
Range = tuple[Address, Address]  # its first and last cell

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
_WRITTEN_POINT = re.compile(r"""[0#](?:\\[.,]|"[.,]")[0#]""")  # as in 0"."00, which shows 249 as 2.49


@dataclass
class ListFilter:
    """A filter whose every condition is a list of the values that it shows."""

    hidden_rows: set[int]  # within its range
    shown_values: dict[int, set[str]]  # by column


@dataclass
class Formatting:
    """What calamine does not report of one sheet."""

    labels: dict[Address, str] = field(default_factory=dict)  # what a number format shows beside a figure: "€/kg"
    merges: list[Range] = field(default_factory=list)
    struck_cells: set[Address] = field(default_factory=set)  # any of their text is struck out
    hidden_rows: set[int] = field(default_factory=set)  # other than those that a filter hides
    list_filters: list[ListFilter] = field(default_factory=list)
    comments: dict[Address, str] = field(default_factory=dict)
    hidden_columns: set[int] = field(default_factory=set)
    has_strike_rule: bool = False  # a conditional format can strike cells out


def style_labels(format_ids: list[int], codes: dict[int, str]) -> dict[int, str]:
    """Return the label of each cell style that has one, given each style's number format and each format's code."""
    labels = (_format_label(format_id, codes.get(format_id, "")) for format_id in format_ids)
    return {style: label for style, label in enumerate(labels) if label}


def _format_label(format_id: int, code: str) -> str:
    """Return the text that a number format shows beside a positive figure: "€/kg" for `0.00 "€/kg"`."""
    if format_id in _LOCAL_CURRENCY_FORMATS:
        return ""
    if code.startswith(";") or _WRITTEN_POINT.search(code):
        return code  # it shows no figure, or another one; with this label the cell is refused
    has_conditions = re.search(r"\[[<>=]", code)  # then any of its sections may apply
    label = ""
    for token in _FORMAT_TOKEN.finditer(code):
        if token["bare"] == ";" and not has_conditions:
            break
        if token.lastgroup:
            label += token[token.lastgroup]
    return clean_label(label)


def clean_label(label: str) -> str:
    """Drop the blanks and punctuation around a label."""
    return " ".join(label.split()).strip(" .,;:'’-–+*")
