"""Decide which column of a table holds which field, or ask staff.

Staff's answers come first, then what is known of the till, then the titles. A column that is empty throughout, or whose
cells cannot be what its title says, is no candidate. Last, the columns that are not imported are checked for anything
that could change what the others mean.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import COLUMN_LABELS, IGNORE, TEXT_FIELDS
from kiosk.catalog.lists.layout import (
    REPEATABLE_FIELDS,
    Answers,
    ColumnQuestion,
    TableLayout,
    answered_columns,
    find_named_columns,
)
from kiosk.catalog.lists.price_columns import choose_prices, find_price_candidates
from kiosk.catalog.lists.tables import ListTable
from kiosk.catalog.vocabulary import (
    FieldTitle,
    Tag,
    is_currency_name,
    meaning_of,
    read_price_title,
    read_title,
    split_words,
    unit_or_none,
    word_key,
    word_list,
    word_meanings,
)
from kiosk.errors import UserError
from kiosk.messages import _

# The fields whose title may name a unit, each with the section of words.toml that has those units.
_MEASURES = {"tare": "units", "shelf_life": "hours"}
# An empty column is not read as one of these fields. As any other, it clears the stored values.
_NEVER_EMPTY = ("code", "name", "per", "by_weight")
_MAX_CELLS_SHOWN = 9
_ZERO_OR_ONE = re.compile(r"[01]([.,]0*)?")


class _Candidate(NamedTuple):
    """A column whose title may name a field."""

    title: FieldTitle
    column: int


def is_header(row: list[str], answers: Sequence[Answers], currency: str) -> bool:
    """Return whether a row names a code and another field."""
    if row[0].strip().isdecimal():
        return False
    answered = {fold(key): name for source in answers for key, name in source.columns.items() if not key.isdecimal()}
    fields_by_cell = [_possible_fields(cell, answered, currency) for cell in row if cell.strip()]
    known = [fields for fields in fields_by_cell if fields]
    return len(known) > 1 and any(fields & {"code", "ean"} for fields in known)


def _possible_fields(cell: str, answered: dict[str, str], currency: str) -> set[str]:
    """Return the fields that a cell may be the title of. `answered` has staff's answers, by their folded titles."""
    if fold(cell) in answered:
        return {answered[fold(cell)]}
    if read_price_title(cell, currency).names_price:
        return {"price"}
    has_brackets = re.search(r"[(（\[]", cell)
    return {title.field for title in read_title(cell) if has_brackets or not title.remark}


def find_layout(table: ListTable, saved: Answers, given: Answers, currency: str) -> TableLayout:
    """Return what each column means. Raise a ColumnQuestion if the table cannot be read with certainty."""
    layout = TableLayout(table, answered=answered_columns(table, saved, given))
    _apply_named_columns(layout)
    free = [index for index, title in enumerate(table.header) if title.strip() and not layout.meaning(index)]
    _check_table(table, free, currency)
    prices = find_price_candidates(table, free, currency)
    priced = {price.index for price in prices}
    _find_fields(layout, [index for index in free if index not in priced])
    _find_fields_by_cells(layout, currency)
    choose_prices(layout, prices, saved, given, currency)
    _check_layout(layout, currency)
    _apply_number_formats(layout, currency)
    return layout


def _apply_named_columns(layout: TableLayout) -> None:
    """Give their meanings to the columns that staff have named, and to those that the till's profile names."""
    table = layout.table
    by_till = find_named_columns(table, table.till.columns, by_position=False)
    named = {index: name for index, name in by_till.items() if name == IGNORE or name not in layout.answered.values()}
    named |= layout.answered
    for index, name in named.items():
        if name == IGNORE:
            layout.ignored.add(index)
        else:
            layout.fields.setdefault(name, []).append(index)
    for name, indexes in layout.fields.items():
        if len(indexes) > 1 and name not in REPEATABLE_FIELDS:
            cause = _("Two columns were both named as the {name}.", name=COLUMN_LABELS[name])
            raise ColumnQuestion(cause, table, name, indexes)


def _apply_number_formats(layout: TableLayout, currency: str) -> None:
    """Add to prices, measures and sizes the currency or unit that their cells' number formats show."""
    indexes = [price.index for price in layout.prices]
    indexes += layout.amount_columns()
    for name in _MEASURES:
        indexes += layout.fields.get(name, [])
    for index in indexes:
        layout.table.append_format_labels(index, currency)


def _find_fields(layout: TableLayout, free: list[int]) -> None:
    """Give each field other than the price its column, among the `free` ones, by their titles."""
    table = layout.table
    candidates: dict[str, list[_Candidate]] = {}
    for index in free:
        general, _branch = table.till.split_branch(table.header[index])
        for title in read_title(general):
            candidates.setdefault(title.field, []).append(_Candidate(title, index))

    # The code comes first, as "Article" may be a code or a name.
    if "code" not in layout.fields:
        code = _choose_column(table, "code", candidates.get("code", []))
        layout.fields["code"] = [_code_among_barcodes(layout, candidates) if code is None else code]
    # Then the name, and last the fields that take every column which is left.
    for name in sorted(candidates, key=lambda name: (name != "name", name in REPEATABLE_FIELDS)):
        unused = [candidate for candidate in candidates[name] if not layout.meaning(candidate.column)]
        if name in REPEATABLE_FIELDS:
            for title, index in unused:
                if _can_be_one_of_several(table, index, title):
                    layout.fields.setdefault(name, []).append(index)
        elif name not in layout.fields:
            chosen = _choose_column(table, name, unused)
            if chosen is not None:
                layout.fields[name] = [chosen]
    for name in _MEASURES.keys() & layout.fields.keys():
        layout.measures[name] = _read_measure(table, name, layout.fields[name][0])


def _can_be_one_of_several(table: ListTable, index: int, title: FieldTitle) -> bool:
    """Return whether a column counts for a field that may have several, such as the status."""
    if title.field not in ("status", "off_sale"):
        return not title.remark
    # A remark on a status may name a branch, which `price_columns` handles. "Available (kg)" is the stock.
    has_unit = any(meaning_of("units", word) for word in title.remark)
    has_counts = any(cells.is_amount(cell) and cell not in ("0", "1") for cell in table.sample(index))
    is_stock = has_counts and any(meaning_of("stock", word) for word in split_words(table.header[index]))
    return not has_unit and not is_stock


def _find_fields_by_cells(layout: TableLayout, currency: str) -> None:
    """Recognise a status or a currency by its cells, whatever its title."""
    table = layout.table
    remarks = layout.remark_columns()
    for index in layout.unexplained_columns():
        if Tag.COST in read_price_title(table.header[index], currency).tags:  # such as "Supplier status"
            continue
        if index in remarks:  # among other remarks, such a word holds for its own row alone
            is_status = all(map(_is_status_word, table.sample(index)))
        else:
            is_status = table.is_mostly(index, _is_status_word)
        if all(map(is_currency_name, table.sample(index))):
            layout.fields.setdefault("currency", [index])
        elif is_status and any(meaning_of("cells", cell) == "off_sale" for cell in set(table.column(index))):
            layout.fields.setdefault("status", []).append(index)


def _is_status_word(cell: str) -> bool:
    return meaning_of("cells", cell) in ("on_sale", "off_sale")


def _choose_column(table: ListTable, name: str, candidates: list[_Candidate]) -> int | None:
    """Return the column that suits a field best. Ask if there are two, or if the only one is in doubt."""
    usable = [candidate for candidate in candidates if _is_remark_harmless(table, candidate)]
    filled = [candidate for candidate in usable if table.sample(candidate.column)]
    fitting = [candidate for candidate in filled if table.can_hold(candidate.column, name)]
    if not fitting:
        doubtful = filled or [candidate for candidate in candidates if table.sample(candidate.column)]
        _ask_if_doubtful(table, name, [candidate.column for candidate in doubtful])
        are_all_empty = bool(usable) and not filled
        return usable[0].column if are_all_empty and name not in _NEVER_EMPTY else None

    best = min(candidate.title.order for candidate in fitting)
    indexes = [index for title, index in fitting if title.order == best]
    if any(table.column(index) != table.column(indexes[0]) for index in indexes[1:]):
        cause = _("These columns mean the same, but differ: {columns}.", columns=table.quote_columns(indexes))
        raise ColumnQuestion(cause, table, name if name in COLUMN_LABELS else IGNORE, indexes)
    return indexes[0]


def _ask_if_doubtful(table: ListTable, name: str, indexes: list[int]) -> None:
    """Ask about a name that holds only numbers, or a unit such as "Unit (purchase)"."""
    if name == "per":
        indexes = [index for index in indexes if table.has_brackets(index)]
    if indexes and name in ("name", "per"):
        cause = _(
            "It is not clear that {columns} holds the {name}.",
            columns=table.quote_columns(indexes),
            name=COLUMN_LABELS[name],
        )
        raise ColumnQuestion(cause, table, name, indexes)


def _is_remark_harmless(table: ListTable, candidate: _Candidate) -> bool:
    """Return whether the title has no remark that matters. "(supplier)" may make a code or a unit someone else's."""
    title, index = candidate
    name = title.field
    if not title.remark:
        return True
    if name == "tare":
        return table.has_brackets(index) or word_key(title.remark[0]) in word_meanings("units")
    if name == "shelf_life":
        return True  # `_read_measure` checks the remark
    return name in TEXT_FIELDS and name != "per" and table.has_brackets(index)


def _code_among_barcodes(layout: TableLayout, candidates: dict[str, list[_Candidate]]) -> int:
    """Take the barcode for the code, as tills do that have no other number. Else ask for the code."""
    table = layout.table
    numbers = [index for index in layout.unexplained_columns() if table.can_hold(index, "code")]
    for _title, index in candidates.get("ean", []):
        if index in numbers:
            return index
    if not any(table.header):
        first_row = table.rows[0][1][:_MAX_CELLS_SHOWN]
        cause = _(
            "The file has no header row. Say by their position which columns are the code, name and price: {cells}.",
            cells=", ".join(f'{position} "{cells.shorten(cell)}"' for position, cell in enumerate(first_row, 1)),
        )
    elif titled := [index for _title, index in candidates.get("code", []) if table.sample(index)]:
        cause = _("Codes must be digits, and those under {columns} are not.", columns=table.quote_columns(titled))
    else:
        cause = _(
            "No column is known as the code. There are: {columns}.",
            columns=table.quote_columns(range(len(table.header))),
        )
    raise ColumnQuestion(cause, table, "code", numbers or range(len(table.header)))


def _read_measure(table: ListTable, name: str, index: int) -> str:
    """Return the unit that the title of a tare or a shelf life names."""
    known = word_meanings(_MEASURES[name])
    if titles := [title for title in read_title(table.header[index]) if title.field == name]:
        remark = list(titles[0].remark)
    else:  # staff have named the column
        remark = [word for word in split_words(table.header[index]) if word_key(word) in known]
    if not remark or not table.sample(index):
        return ""
    measure = known.get(word_key(remark[0])) if len(remark) == 1 else None
    if measure is None or (name == "tare" and measure not in ("g", "kg", "lb", "oz")):
        cause = _(
            '"{remark}" in the column "{title}" is not understood.',
            remark=" ".join(remark),
            title=table.column_key(index),
        )
        raise ColumnQuestion(cause, table, IGNORE, [index])
    return measure


# Checks for what could make a table mean something else than its titles say


def _check_table(table: ListTable, free: list[int], currency: str) -> None:
    """Refuse a table that is no single price list. `free` are the columns that staff have not named."""
    repeated = [title for title in table.header if title.strip() and table.header.count(title) > 1]
    has_codes = any(found.field == "code" for title in repeated for found in read_title(title))
    if has_codes and any(read_price_title(title, currency).names_price for title in repeated):
        raise UserError(_("The file has tables side by side. Put one below the other."))
    _refuse_sales(table, free)


def _check_layout(layout: TableLayout, currency: str) -> None:
    """Raise a ColumnQuestion if a column that is not imported may matter."""
    _ask_about_code(layout)
    _ask_about_quantity(layout)
    _ask_about_tiers(layout)
    _ask_about_validity(layout)
    _ask_about_on_sale(layout)
    _ask_about_units(layout, currency)
    _ask_about_missing_fields(layout)


def _refuse_sales(table: ListTable, free: list[int]) -> None:
    """Refuse a list of sales. It has codes and prices too, but they are old, and may be marked down."""
    found: dict[str, int] = {}
    for index in free:
        title = re.split(r"[(（\[]", table.header[index])[0]
        if kind := meaning_of("sales", title):
            found[kind] = index
    if "takings" in found or {"when", "amount"} <= found.keys():
        index = found["takings"] if "takings" in found else found["when"]
        cause = _(
            'This looks like a list of sales, as it has {columns}. If it is a price list, ignore "{title}".',
            columns=table.quote_columns(found.values()),
            title=table.column_key(index),
        )
        raise ColumnQuestion(cause, table, IGNORE, [index])


def _ask_about_code(layout: TableLayout) -> None:
    """Ask if the code may be only the row's number, as "Nr" is beside "Scale PLU"."""
    table = layout.table
    (code,) = layout.fields["code"]
    if not layout.has_weak_code:
        return
    for index in layout.unexplained_columns():
        has_hint = any(hint in fold(table.header[index]) for hint in word_list("codes", "hints"))
        if has_hint and table.can_hold(index, "code") and table.column(index) != table.column(code):
            cause = _(
                "Which of these is the number that the till knows: {columns}?",
                columns=table.quote_columns([code, index]),
            )
            raise ColumnQuestion(cause, table, "code", [code, index])


def _ask_about_quantity(layout: TableLayout) -> None:
    """Ask about "Potatoes, 2.5, kg, 3.99" under "Name, Qty, Unit, Price", which may be the price of a bag."""
    table = layout.table
    amounts = layout.fields.get("quantity", []) + layout.fields.get("content", [])
    beside_unit = []
    for index in amounts:
        left = layout.meaning(index - 1)
        right = layout.meaning(index + 1)
        if right == "per" or (left == "per" and right == "price"):
            beside_unit.append(index)
    for index in beside_unit + layout.fields.get("price_quantity", []):
        figures = (cell for cell in table.column(index) if re.fullmatch(r"[\d.,]+", cell))
        if layout.prices and not all(map(_ZERO_OR_ONE.fullmatch, figures)):
            cause = _(
                'The prices may be for the amounts under "{title}". If each is for one unit, ignore that column.',
                title=table.column_key(index),
            )
            raise ColumnQuestion(cause, table, IGNORE, [index])


def _ask_about_tiers(layout: TableLayout) -> None:
    """Ask about prices that may hold only from a quantity above 1."""
    table = layout.table
    tier_titles = word_list("tiers", "titles")
    for index in layout.unexplained_columns():
        is_tier = layout.prices and fold(table.header[index]).startswith(tier_titles)
        if is_tier and any(map(_is_above_one, table.column(index))):
            cause = _(
                'The prices may hold only from the quantities under "{title}". '
                "If they hold for any quantity, ignore that column.",
                title=table.column_key(index),
            )
            raise ColumnQuestion(cause, table, IGNORE, [index])


def _is_above_one(cell: str) -> bool:
    """Return whether the first figure of a cell such as "10", "10+" or "2,5 kg" is above 1."""
    figure = re.search(r"\d*[.,]?\d+", cell)
    return figure is not None and float(figure[0].replace(",", ".")) > 1


def _ask_about_validity(layout: TableLayout) -> None:
    """Ask about dates from or until which the prices hold, as an import cannot schedule them."""
    for index in layout.fields.get("validity", []):
        if layout.prices and layout.table.sample(index):
            cause = _(
                'Imported prices apply at once, whatever the dates under "{title}". To go ahead, ignore that column.',
                title=layout.table.column_key(index),
            )
            raise ColumnQuestion(cause, layout.table, IGNORE, [index])


def _ask_about_on_sale(layout: TableLayout) -> None:
    """Ask about a column "On sale" that says no, which may mean either "not sold" or "not reduced"."""
    table = layout.table
    for index in layout.fields.get("status_or_offer", []):
        meanings = {meaning_of("cells", cell) if cell else "blank" for cell in table.column(index)}
        if meanings & {"no", "off_sale"} or meanings == {"yes", "blank"}:
            cause = _(
                'Does "{title}" say which products are sold? If it only marks offers, ignore it.',
                title=table.column_key(index),
            )
            raise ColumnQuestion(cause, table, "status", [index])


def _ask_about_units(layout: TableLayout, currency: str) -> None:
    """Ask about a column of units under a title that is not known, if nothing else says what the prices are for."""
    if not layout.prices or "per" in layout.fields or any(price.unit for price in layout.prices):
        return
    table = layout.table
    for index in layout.unexplained_columns():
        is_other_unit = any(meaning_of("other_units", word) for word in split_words(table.header[index]))
        is_purchase = Tag.COST in read_price_title(table.header[index], currency).tags
        is_yes_or_no = table.is_mostly(index, lambda cell: meaning_of("cells", cell) in ("yes", "no"))
        if is_other_unit or is_purchase or is_yes_or_no:
            continue
        if table.is_mostly(index, lambda cell: unit_or_none(cell, currency)):
            cause = _(
                "It is not clear that {columns} holds the {name}.",
                columns=table.quote_columns([index]),
                name=COLUMN_LABELS["per"],
            )
            raise ColumnQuestion(cause, table, "per", [index])


def _ask_about_missing_fields(layout: TableLayout) -> None:
    """Ask if the table has no price or no name, while a column that could be it is unexplained."""
    table = layout.table
    figures = layout.unexplained_figures()
    if figures and not layout.prices:
        cause = _(
            "No column is known as the price. Is it one of these: {columns}? If not, ignore them.",
            columns=table.quote_columns(figures),
        )
        raise ColumnQuestion(cause, table, "price", figures)
    texts = [index for index in layout.unexplained_columns() if index not in figures and table.can_hold(index, "name")]
    if texts and not table.is_recognised and "name" not in layout.fields:
        cause = _(
            "No column is known as the name. Is it one of these: {columns}? If not, ignore them.",
            columns=table.quote_columns(texts),
        )
        raise ColumnQuestion(cause, table, "name", texts)
