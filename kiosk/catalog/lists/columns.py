"""Decides which column of a table holds which field, or asks.

Staff's answers come first, then what is known of the till, then the titles. A column that is empty throughout, or whose
cells cannot be what its title says, is no candidate.
"""

import re
from collections.abc import Sequence

from kiosk.catalog import cells
from kiosk.catalog.lists.checks import check_layout, check_table
from kiosk.catalog.lists.headers import Title, is_currency_name, read_price_title, read_title, split_words
from kiosk.catalog.lists.layout import REPEATABLE, Answers, Layout, Question, answered_columns, places_of
from kiosk.catalog.lists.price_columns import price_candidates, settle_prices
from kiosk.catalog.lists.tables import Table
from kiosk.catalog.lists.words import key_of, meaning_of, meanings
from kiosk.catalog.vocabulary import COLUMN_NAMES, IGNORE, fold
from kiosk.errors import say

_TEXTS = ("name", "second_name", "category", "origin", "note", "recipe")
_MEASURES = {"tare": "units", "shelf_life": "hours"}  # the words that their remark may be
_NEVER_EMPTY = ("code", "name", "per", "by_weight")  # of another field, an empty column clears the stored value
_CELLS_SHOWN = 9

Candidate = tuple[Title, int]  # with its column


def is_header(row: list[str], answers: Sequence[Answers], currency: str) -> bool:
    """Whether a row names a code and another field."""
    if row[0].strip().isdecimal():
        return False
    answered = {fold(key): name for some in answers for key, name in some.columns.items() if not key.isdecimal()}
    named = []
    for cell in filter(str.strip, row):
        if fold(cell) in answered:
            named.append({answered[fold(cell)]})
        elif read_price_title(cell, currency).names_price:
            named.append({"price"})
        else:
            has_brackets = re.search(r"[(（\[]", cell)
            named.append({title.field for title in read_title(cell) if has_brackets or not title.remark})
    return any(names & {"code", "ean"} for names in named) and sum(map(bool, named)) > 1


def find_layout(table: Table, saved: Answers, given: Answers, currency: str) -> Layout:
    """Raise a Question if the table cannot be read with certainty."""
    layout = Layout(table, answered=answered_columns(table, saved, given))
    known = places_of(table, table.till.columns, by_position=False)
    named = {at: name for at, name in known.items() if name == IGNORE or name not in layout.answered.values()}
    named |= layout.answered
    for at, name in named.items():
        if name == IGNORE:
            layout.ignored.add(at)
        else:
            layout.fields.setdefault(name, []).append(at)
    for name, places in layout.fields.items():
        if len(places) > 1 and name not in REPEATABLE:
            cause = say("Two columns were both named as the {name}.", name=COLUMN_NAMES[name])
            raise Question(cause, table, name, places)

    free = [at for at, title in enumerate(table.header) if at not in named and title.strip()]
    check_table(table, free, currency)
    prices = price_candidates(table, free, currency)
    priced = {price.at for price in prices}
    _find_fields(layout, [at for at in free if at not in priced])
    _find_by_cells(layout, currency)
    settle_prices(layout, prices, saved, given, currency)
    check_layout(layout, currency)
    _apply_number_formats(layout, currency)
    return layout


def _apply_number_formats(layout: Layout, currency: str) -> None:
    """Read prices and measures with the currency or unit that their cells' formats show. A code's format is decor."""
    places = [price.at for price in layout.prices]
    for name in (*_MEASURES, "content"):
        places += layout.fields.get(name, [])
    for at in places:
        layout.table.append_format_labels(at, currency)


def _find_fields(layout: Layout, free: list[int]) -> None:
    table = layout.table
    candidates: dict[str, list[Candidate]] = {}
    for at in free:
        general, _ = table.till.branch_of(table.header[at])
        for title in read_title(general):
            candidates.setdefault(title.field, []).append((title, at))

    # The code comes first, as "Article" may be a code or a name.
    if "code" not in layout.fields:
        code = _choose(table, "code", candidates.get("code", []))
        layout.fields["code"] = [_code_among_barcodes(layout, candidates) if code is None else code]
    for name in sorted(candidates, key=lambda name: (name != "name", name in REPEATABLE)):
        unused = [(title, at) for title, at in candidates[name] if not layout.meaning(at)]
        if name in REPEATABLE:
            for title, at in unused:
                if _can_be_one_of_several(table, at, title):
                    layout.fields.setdefault(name, []).append(at)
        elif name not in layout.fields and (chosen := _choose(table, name, unused)) is not None:
            layout.fields[name] = [chosen]
    for name in _MEASURES.keys() & layout.fields.keys():
        layout.measures[name] = _measure(table, name, layout.fields[name][0])


def _can_be_one_of_several(table: Table, at: int, title: Title) -> bool:
    if title.field not in ("status", "off_sale"):
        return not title.remark
    # A remark on a status may name a branch, which `price_columns` sees to. "Available (kg)" is the stock.
    has_unit = any(meaning_of("units", word) for word in title.remark)
    has_counts = any(cells.is_amount(cell) and cell not in ("0", "1") for cell in table.sample(at))
    return not has_unit and not (has_counts and "available" in split_words(table.header[at]))


def _find_by_cells(layout: Layout, currency: str) -> None:
    """Know a status or a currency by its cells, whatever its title."""
    table = layout.table
    for at in layout.unexplained():
        if "cost" in read_price_title(table.header[at], currency).tags:  # such as "Supplier status"
            continue
        is_status = table.mostly(at, lambda cell: meaning_of("cells", cell) in ("on_sale", "off_sale"))
        if all(map(is_currency_name, table.sample(at))):
            layout.fields.setdefault("currency", [at])
        elif is_status and any(meaning_of("cells", cell) == "off_sale" for cell in set(table.column(at))):
            layout.fields.setdefault("status", []).append(at)


def _choose(table: Table, name: str, candidates: list[Candidate]) -> int | None:
    """Return the column that suits a field best. Ask if there are two, or if the only one is in doubt."""
    usable = [(title, at) for title, at in candidates if not title.remark or _may_have_remark(table, name, title, at)]
    filled = [(title, at) for title, at in usable if table.sample(at)]
    fitting = [(title, at) for title, at in filled if table.can_hold(at, name)]
    if not fitting:
        _ask_if_doubtful(table, name, [at for _, at in filled or candidates if table.sample(at)])
        is_empty_column = usable and not filled
        return usable[0][1] if is_empty_column and name not in _NEVER_EMPTY else None

    best = min(title.order for title, _ in fitting)
    places = [at for title, at in fitting if title.order == best]
    if any(table.column(at) != table.column(places[0]) for at in places[1:]):
        cause = say("These columns mean the same, but differ: {columns}.", columns=table.quoted(places))
        raise Question(cause, table, name if name in COLUMN_NAMES else IGNORE, places)
    return places[0]


def _ask_if_doubtful(table: Table, name: str, places: list[int]) -> None:
    """Ask about a name that holds only numbers, or a unit such as "Unit (purchase)"."""
    if name == "per":
        places = [at for at in places if table.has_brackets(at)]
    if places and name in ("name", "per"):
        cause = say(
            "It is not clear that {columns} holds the {name}.", columns=table.quoted(places), name=COLUMN_NAMES[name]
        )
        raise Question(cause, table, name, places)


def _may_have_remark(table: Table, name: str, title: Title, at: int) -> bool:
    """A remark such as "(supplier)" may make a code or a unit someone else's. It cannot spoil a text."""
    if name == "tare":
        return table.has_brackets(at) or key_of(title.remark[0]) in meanings("units")
    return name == "shelf_life" or (name in _TEXTS and table.has_brackets(at))


def _code_among_barcodes(layout: Layout, candidates: dict[str, list[Candidate]]) -> int:
    """Take the barcode for the code, as tills do that have no other number. Else ask for the code."""
    table = layout.table
    numbers = [at for at in layout.unexplained() if table.can_hold(at, "code")]
    for _, at in candidates.get("ean", []):
        if at in numbers:
            return at
    if not any(table.header):
        first_row = table.rows[0][1][:_CELLS_SHOWN]
        cause = say(
            "The file has no header row. Say by their position which columns are the code, name and price: {cells}.",
            cells=", ".join(f'{position} "{cells.shortened(cell)}"' for position, cell in enumerate(first_row, 1)),
        )
    elif titled := [at for _, at in candidates.get("code", []) if table.sample(at)]:
        cause = say("Codes must be digits, and those under {columns} are not.", columns=table.quoted(titled))
    else:
        cause = say(
            "No column is known as the code. There are: {columns}.", columns=table.quoted(range(len(table.header)))
        )
    raise Question(cause, table, "code", numbers or range(len(table.header)))


def _measure(table: Table, name: str, at: int) -> str:
    """Return the unit that the title of a tare or a shelf life names."""
    known = meanings(_MEASURES[name])
    if titles := [title for title in read_title(table.header[at]) if title.field == name]:
        remark = list(titles[0].remark)
    else:  # staff have named the column
        remark = [word for word in split_words(table.header[at]) if key_of(word) in known]
    if not remark or not table.sample(at):
        return ""
    measure = known.get(key_of(remark[0])) if len(remark) == 1 else None
    if measure is None or (name == "tare" and measure not in ("g", "kg", "lb", "oz")):
        cause = say(
            '"{remark}" in the column "{title}" is not understood.', remark=" ".join(remark), title=table.key(at)
        )
        raise Question(cause, table, IGNORE, [at])
    return measure
