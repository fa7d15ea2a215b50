"""Decide which column holds what shoppers pay, or ask staff.

Of several prices, one is taken only if the meaning of the titles singles it out, or if they all agree. The choice is
then checked against the other columns' cells and the notes around the table. Each doubt has a key, its title or note,
which is saved with staff's answer, so that the till's next list does not raise it again.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import IGNORE
from kiosk.catalog.lists.layout import Answers, ColumnQuestion, PriceColumn, TableLayout, find_named_columns
from kiosk.catalog.lists.tables import ListTable
from kiosk.catalog.sellable import LEAP_FACTOR
from kiosk.catalog.vocabulary import (
    PriceTitle,
    PriceUnit,
    Tag,
    find_remarked_unit,
    meaning_of,
    read_price_title,
    read_title,
    split_words,
    tax_rates,
    word_key,
    word_list,
)
from kiosk.errors import UserError
from kiosk.messages import _, join_messages

MAX_NOTES = 1000
NET_PRICE_CURRENCIES = ("CAD", "USD")  # where the till adds the tax
NOT_FOR_SHOPPERS = frozenset({Tag.COST, Tag.MARGIN, Tag.NET, Tag.OTHER})
_QUALIFIERS = frozenset({Tag.GROSS, Tag.SELLING, Tag.RIVAL, Tag.CURRENT})
_STATUSES = ("status", "off_sale")
_MAX_ROWS_COMPARED = 50
_CENT = Decimal("0.01")
_MIN_WHOLE_PRICE = 50  # as in yen, forints or cents


def find_price_candidates(table: ListTable, indexes: list[int], currency: str) -> list[PriceColumn]:
    """Return the columns whose titles name any kind of price. "Price unit" and "Price list" name other fields."""
    columns = (_read_price_column(table, index, currency) for index in indexes)
    return [column for column in columns if column.title.names_price and not _names_field(table.header[column.index])]


def _names_field(title: str) -> bool:
    """Return whether a whole title is that of a field other than the price."""
    return any(not found.remark for found in read_title(title))


def choose_prices(
    layout: TableLayout, candidates: list[PriceColumn], saved: Answers, given: Answers, currency: str
) -> None:
    """Fill in the layout's prices, and keep only the status columns of their branch."""
    table = layout.table
    _refuse_other_currency(table, currency)
    answered = layout.fields.pop("price", None)
    if answered:
        layout.prices = [_read_price_column(table, answered[0], currency)]
        _fill_from_general_price(table, layout.prices, candidates)
    else:
        layout.prices = _choose_by_titles(layout, candidates or _find_bare_prices(layout, currency), currency)
    if layout.prices:
        _refuse_strike_rule(table)
        _check_prices(layout, candidates if answered else [], saved, given, currency)
    _keep_own_branch(layout, candidates)
    layout.noted_units = _find_noted_units(table, currency)
    _refuse_crossed_out_units(layout)


def _check_prices(
    layout: TableLayout, others: list[PriceColumn], saved: Answers, given: Answers, currency: str
) -> None:
    """Raise the first doubt about the chosen prices that staff have not settled. `others` might be better columns."""
    table = layout.table
    # An answer that was saved for another list must not silence what is new in this one.
    is_answered_now = "price" in find_named_columns(table, given.columns, by_position=True).values()
    settled = {key for key, name in saved.columns.items() if name == IGNORE}
    for price in layout.prices:
        if price.title.other_currency:  # no answer can fix this
            title = table.column_key(price.index)
            cause = _('The prices under "{title}" are not in {currency}.', title=title, currency=currency)
            raise _currency_error(cause, currency)
        for key, question in _find_doubts(layout, price, others, currency):
            if is_answered_now:
                layout.overruled.append(key)
            elif key not in settled:
                raise question


def _find_bare_prices(layout: TableLayout, currency: str) -> list[PriceColumn]:
    """Return the columns under a title such as "€/kg" or "Now", if no other has figures that could be the price."""
    columns = [_read_price_column(layout.table, index, currency) for index in layout.unexplained_figures()]
    possible = [column for column in columns if column.title.unknown or _is_plain(column)]
    if len(possible) == 1 and _is_bare_price(layout, possible[0].index):
        return possible
    for column in columns:
        has_currency = cells.names_currency(layout.table.header[column.index], currency)
        if not (has_currency and column.unit and _is_plain(column)):
            return []
    return columns


def _is_bare_price(layout: TableLayout, index: int) -> bool:
    """Return whether a column such as "Now" or "Montant TTC" is a price. It may also be a count or a line's total."""
    is_titled = meaning_of("bare_prices", layout.table.header[index]) is not None
    return is_titled and _has_decimals(layout.table, index) and not layout.amount_columns()


def _find_doubts(
    layout: TableLayout, price: PriceColumn, others: list[PriceColumn], currency: str
) -> Iterator[tuple[str, ColumnQuestion]]:
    """Yield each title or note that speaks against a price column, with the question that it raises."""
    table = layout.table
    title = table.column_key(price.index)
    for other in others:
        if _is_plain(price) and _is_plain(other) and _is_better(other.title, price.title) and table.sample(other.index):
            yield table.column_key(other.index), _build_question(layout, [other, price], [])
    yield from _find_formatting_doubts(layout, price)
    for note in _find_doubting_notes(table, price.title, currency):
        cause = _(
            'The file says "{note}". Do shoppers pay the prices under "{title}" as they stand?',
            note=cells.shorten(note),
            title=title,
        )
        yield _note_key(note), ColumnQuestion(cause, table, "price", [price.index])
    for index in _find_higher_costs(layout, price, currency):
        cause = _(
            'Most prices under "{title}" are below those under "{cost}".', title=title, cost=table.column_key(index)
        )
        yield table.column_key(index), ColumnQuestion(cause, table, "price", [price.index, index])
    if currency not in NET_PRICE_CURRENCIES and Tag.GROSS not in price.title.tags:
        yield from _find_tax_doubts(layout, price, currency)


def _find_formatting_doubts(layout: TableLayout, price: PriceColumn) -> Iterator[tuple[str, ColumnQuestion]]:
    """Yield a question if a workbook hides the price's column, or strikes out its title."""
    table = layout.table
    title = table.column_key(price.index)
    is_struck_out = (table.header_line, price.index) in table.formatting.struck_cells
    if is_struck_out or price.index in table.formatting.hidden_columns:
        cause = _('The column "{title}" is hidden or struck out. Which prices do shoppers pay?', title=title)
        candidates = [*layout.unexplained_figures(), price.index]
        yield f"{title} (hidden or struck out)", ColumnQuestion(cause, table, "price", candidates)


def _refuse_strike_rule(table: ListTable) -> None:
    """Refuse a sheet on which a formula decides what is struck out, as that formula is not evaluated here."""
    if table.formatting.has_strike_rule:
        raise UserError(
            _(
                "A conditional format can strike cells out, so it is not clear which prices hold. "
                "Delete the rows that it strikes out, and then remove that format."
            )
        )


def _find_tax_doubts(layout: TableLayout, price: PriceColumn, currency: str) -> Iterator[tuple[str, ColumnQuestion]]:
    """Yield the columns whose cells show that a price is before tax, each with its question."""
    table = layout.table
    title = table.column_key(price.index)
    for index in layout.unexplained_columns():
        other = read_price_title(table.header[index], currency)
        if other.tags & {Tag.COST, Tag.MARGIN, Tag.OTHER}:
            continue
        if cell := _find_tax_exclusion(table, index, currency):
            cause = _(
                'The column "{column}" says "{cell}". Do shoppers pay the prices under "{title}" as they stand?',
                column=table.column_key(index),
                cell=cells.shorten(cell),
                title=title,
            )
            yield table.column_key(index), ColumnQuestion(cause, table, "price", [price.index])
        elif not other.names_price and _is_price_plus_tax(table, index, price.index, currency):
            cause = _(
                '"{column}" looks like "{title}" plus tax. Which of them do shoppers pay?',
                column=table.column_key(index),
                title=title,
            )
            yield table.column_key(index), ColumnQuestion(cause, table, "price", [price.index, index])


def _find_tax_exclusion(table: ListTable, index: int, currency: str) -> str:
    """Return a cell such as "excl." or "zzgl. 7 %", which says that tax is still to be added; or else ""."""
    title_words = split_words(table.header[index]) + split_words(table.header[index].lower())  # "taxType", but "MwSt"
    is_tax_column = any(word_key(word) in word_list("tax", "titles") for word in title_words)
    # Under any other title, "net" may be the packaging, so all cells must be about tax.
    if not is_tax_column and not all(meaning_of("price", cell) in (Tag.NET, Tag.GROSS) for cell in table.sample(index)):
        return ""
    for cell in dict.fromkeys(table.column(index)):
        letters = fold(re.sub(r"\d", "", cell))
        if letters and (letters in word_list("tax", "excluded") or Tag.NET in read_price_title(cell, currency).tags):
            return cell
    return ""


def _is_price_plus_tax(table: ListTable, index: int, price_index: int, currency: str) -> bool:
    """Return whether a column is, in most rows in which it differs, the price plus a usual rate of tax."""
    pairs = [(gross, net) for gross, net in _amount_pairs(table, index, price_index, currency) if gross != net]
    return _is_majority([_is_net_plus_tax(gross, net) for gross, net in pairs])


def _is_majority(results: list[bool]) -> bool:
    return sum(results) > len(results) / 2


def _is_net_plus_tax(gross: Decimal, net: Decimal) -> bool:
    # Either figure may have been rounded from the other: to a cent, or to a whole unit if prices are large.
    is_whole = not gross % 1 and not net % 1 and net >= _MIN_WHOLE_PRICE
    rounding = 1 if is_whole else _CENT
    return gross > net and any(abs(net * (1 + rate) - gross) <= rounding for rate in tax_rates())


def _read_price_column(table: ListTable, index: int, currency: str) -> PriceColumn:
    """Read a column's title as that of a price, together with the cell above it."""
    general, branch = table.till.split_branch(table.header[index])
    # Of a header in two rows, such as "Cost" above "Price". Other text up there is a title or a date.
    upper = read_price_title(table.upper_title(index), currency)
    if not upper.unknown and (upper.tags or upper.units) and read_price_title(general, currency).names_price:
        general = f"{general} ({table.upper_title(index)})"
    return PriceColumn(index, read_price_title(general, currency), branch)


def _is_plain(price: PriceColumn) -> bool:
    """Return whether a title is understood, and may be that of the selling price."""
    return not price.title.unknown and not price.title.tags & NOT_FOR_SHOPPERS


def _choose_by_titles(layout: TableLayout, candidates: list[PriceColumn], currency: str) -> list[PriceColumn]:
    """Return the column that holds what shoppers pay; or none, for a list that changes no prices."""
    table = layout.table
    if branches := [price for price in candidates if price.branch]:
        _fill_from_general_price(table, branches, candidates)
        candidates = branches
    filled = [price for price in candidates if table.sample(price.index)]
    figures = [price for price in filled if table.is_mostly(price.index, cells.is_amount)]
    plain = list(filter(_is_plain, figures))
    unfit = [price.index for price in filled if price not in figures and _is_plain(price)]
    if unfit and not plain:
        cause = _("The cells under {columns} are not prices.", columns=table.quote_columns(unfit))
        raise ColumnQuestion(cause, table, "price", layout.unexplained_figures() or unfit)
    if not figures:
        return list(filter(_is_plain, candidates))[:1]  # each row then says that its price is missing

    own_currency = [price for price in plain if not price.title.other_currency]
    plain = own_currency or plain
    best = [price for price in plain if not any(_is_better(other.title, price.title) for other in plain)]
    doubtful = _find_rivals(layout, figures, best, currency)
    choices = sorted({*best, *doubtful}, key=lambda price: price.index)
    if best and all(_are_interchangeable(layout, best[0], other, currency) for other in choices):
        return best[:1]
    if best and not doubtful and _are_alternatives(table, best):
        return best
    raise _build_question(layout, choices, figures)


def _find_rivals(
    layout: TableLayout, prices: list[PriceColumn], best: list[PriceColumn], currency: str
) -> list[PriceColumn]:
    """Return the columns that the titles alone cannot rule out beside the best ones."""
    table = layout.table
    # A title with an unknown word may be anything, even with "old" in it: "Price Old Town".
    doubtful = [price for price in prices if price.title.unknown and not price.title.tags & {Tag.COST, Tag.MARGIN}]
    if not best:
        return doubtful
    if best[0].title.is_selling:
        doubtful = [price for price in doubtful if not _is_numbered_other(price.title)]
    if currency in NET_PRICE_CURRENCIES and any(Tag.GROSS in price.title.tags for price in best):
        ruled_out = NOT_FOR_SHOPPERS - {Tag.NET}
        doubtful += [price for price in prices if price not in best and not price.title.tags & ruled_out]
    if best[0].title.tags <= {Tag.VAGUE_PRICE, Tag.FILLER}:  # "Rate" may be that of the tax
        for index in layout.unexplained_figures():
            if index != best[0].index and _has_decimals(table, index):
                doubtful.append(_read_price_column(table, index, currency))
    return doubtful + _find_qualifier_columns(layout, best[0], currency)


def _is_numbered_other(title: PriceTitle) -> bool:
    """Return whether a title is one such as "Member price 2", of which only the number is not understood."""
    return Tag.OTHER in title.tags and all(map(str.isdecimal, title.unknown))


def _find_qualifier_columns(layout: TableLayout, price: PriceColumn, currency: str) -> list[PriceColumn]:
    """Return the columns under a title such as "Brutto" or "New" whose figures look like those of the price."""
    table = layout.table
    found = []
    for index in layout.unexplained_columns():
        column = _read_price_column(table, index, currency)
        is_qualifier = column.title.tags & _QUALIFIERS and not column.title.names_price
        if is_qualifier and _is_plain(column) and not _looks_like_count(table, index, price.index):
            ratios = _ratios(table, index, price.index, currency)
            if _is_majority([1 / LEAP_FACTOR < ratio < LEAP_FACTOR for ratio in ratios]):
                found.append(column)
    return found


def _looks_like_count(table: ListTable, index: int, price_index: int) -> bool:
    """Return whether a column has only whole numbers, where the prices have decimals."""
    return _has_decimals(table, price_index) and not _has_decimals(table, index)


def _has_decimals(table: ListTable, index: int) -> bool:
    return any("." in cell or "," in cell for cell in table.sample(index))


def _build_question(layout: TableLayout, choices: list[PriceColumn], all_prices: list[PriceColumn]) -> ColumnQuestion:
    """Return the question for prices of which none can be taken. `choices` are those that may be right."""
    table = layout.table
    indexes = [price.index for price in choices or all_prices]
    columns = table.quote_columns(indexes)
    if len(choices) > 1:
        cause = _("Which of these do shoppers pay here: {columns}?", columns=columns)
    elif choices:
        remark = " ".join(choices[0].title.unknown)
        cause = _(
            '"{remark}" in the column "{title}" is not understood.', remark=remark, title=table.column_key(indexes[0])
        )
    elif any(price.title.tags & NOT_FOR_SHOPPERS == {Tag.NET} for price in all_prices):
        cause = _("The only known price is {columns}, and a net price is not what shoppers pay.", columns=columns)
    else:
        cause = _("The only known price is {columns}, which is not the usual selling price.", columns=columns)
    if not choices:  # the selling price may be under a title that is not known
        indexes = layout.unexplained_figures()
    return ColumnQuestion(cause, table, "price", indexes)


def _is_better(one: PriceTitle, other: PriceTitle) -> bool:
    """Return whether the titles alone say that `one` is more surely what shoppers pay."""
    if Tag.RIVAL in one.tags | other.tags:
        return False
    if (Tag.WEAK in one.tags) != (Tag.WEAK in other.tags):
        return Tag.WEAK in other.tags and (one.is_selling or Tag.CURRENT in one.tags)
    return _merits(one) > _merits(other)


def _merits(title: PriceTitle) -> set[Tag]:
    """Return which of "selling" and "gross" a title says. A title beats another if it says all of that and more."""
    merits = {Tag.SELLING} if title.is_selling else set()
    if Tag.GROSS in title.tags:
        merits.add(Tag.GROSS)
    return merits


def _are_interchangeable(layout: TableLayout, one: PriceColumn, other: PriceColumn, currency: str) -> bool:
    """Return whether it does not matter which of two columns is taken."""
    table = layout.table

    def content(price: PriceColumn) -> object:
        statuses = [table.column(index) for index in _statuses_of(layout, price)]
        labels = [table.format_label(line, price.index, currency) for line, _row in table.rows]
        struck = [(line, price.index) in table.formatting.struck_cells for line, _row in table.rows]
        return price.title.units, price.is_in_cents, table.column(price.index), labels, struck, statuses

    return one is other or content(one) == content(other)


def _are_alternatives(table: ListTable, prices: list[PriceColumn]) -> bool:
    """Return whether these are prices such as one per kg and one a piece, of which each row fills one."""
    units = {price.unit for price in prices}
    if None in units or len(units) < len(prices):
        return False
    rows = zip(*(table.column(price.index) for price in prices), strict=True)
    return all(sum(map(bool, row_prices)) <= 1 for row_prices in rows)


def _fill_from_general_price(table: ListTable, chosen: list[PriceColumn], candidates: list[PriceColumn]) -> None:
    """Fill a branch's empty prices, which a till leaves empty where the general price holds."""
    without_branch = [price for price in candidates if _is_plain(price) and not price.branch]
    general = [price for price in without_branch if price.title.tags <= {Tag.PRICE, Tag.FILLER}]
    for price in chosen:
        if price.branch and general:
            table.fill_blanks_from(price.index, general[0].index)


def _find_higher_costs(layout: TableLayout, price: PriceColumn, currency: str) -> Iterator[int]:
    """Yield the cost columns that are mostly above the price, as when two titles have been swapped."""
    table = layout.table
    for index in layout.unexplained_columns():
        other = _read_price_column(table, index, currency).title
        is_cost = other.names_cost and not other.tags & {Tag.OTHER, Tag.MARGIN, Tag.CENTS}
        is_comparable = not other.unknown and other.units in (price.title.units, ()) and not price.is_in_cents
        if is_cost and is_comparable:
            ratios = _ratios(table, index, price.index, currency)
            if _is_majority([ratio > 1 for ratio in ratios]):
                yield index


def _ratios(table: ListTable, index: int, other: int, currency: str) -> list[Decimal]:
    """Divide the first figures of one column by those of another."""
    pairs = _amount_pairs(table, index, other, currency)
    return [numerator / denominator for numerator, denominator in pairs if denominator]


def _amount_pairs(table: ListTable, index: int, other: int, currency: str) -> list[tuple[Decimal, Decimal]]:
    """Return the figures of two columns, from the first rows that have both."""
    pairs = []
    for _line, row in table.rows[:_MAX_ROWS_COMPARED]:
        with suppress(ValueError, ArithmeticError):
            first, _unit = cells.parse_amount(row[index], currency, 2)
            second, _unit = cells.parse_amount(row[other], currency, 2)
            pairs.append((first, second))
    return pairs


def _branch_of_status(table: ListTable, index: int) -> str:
    """Return the folded words that follow the title of a status, which may be a branch's name."""
    general, branch = table.till.split_branch(table.header[index])
    titles = read_title(general)
    remark = "".join(titles[0].remark) if titles else ""
    return fold(branch or remark)


def _statuses_of(layout: TableLayout, price: PriceColumn) -> list[int]:
    """Return the status columns of the price's own branch."""
    branch = fold(price.branch or "".join(price.title.unknown))
    statuses = (index for name in _STATUSES for index in layout.fields.get(name, []))
    return [index for index in statuses if branch and _branch_of_status(layout.table, index) == branch]


def _keep_own_branch(layout: TableLayout, candidates: list[PriceColumn]) -> None:
    """Drop the status columns of other branches. Ask about those whose branch is not known."""
    table = layout.table
    own = {index for price in layout.prices for index in _statuses_of(layout, price)}
    own |= {index for index, name in layout.answered.items() if name == "status"}
    of_known_branches = {index for price in candidates for index in _statuses_of(layout, price)}
    for name in _STATUSES:
        indexes = [index for index in layout.fields.pop(name, []) if table.sample(index)]
        applicable = [index for index in indexes if index in own or not _branch_of_status(table, index)]
        others = [index for index in indexes if index not in applicable]
        unknown = [index for index in others if index not in of_known_branches and _may_name_branch(table, index)]
        if unknown and not own:
            if any(table.column(index) != table.column(unknown[0]) for index in unknown[1:]):
                cause = _("Which of these says what is sold here: {columns}?", columns=table.quote_columns(unknown))
                raise ColumnQuestion(cause, table, "status", unknown)
            applicable.append(unknown[0])
        if applicable:
            layout.fields[name] = applicable


def _may_name_branch(table: ListTable, index: int) -> bool:
    _general, branch = table.till.split_branch(table.header[index])
    return bool(branch) or table.has_brackets(index)


# The lines around a table: titles, headings, footers and the sheet's name


def _note_key(note: str) -> str:
    """Return a note without its figures, so that next week's has the same key."""
    return cells.shorten(re.sub(r"\d", "", note))


def _refuse_other_currency(table: ListTable, currency: str) -> None:
    """Refuse a table if a note names another currency, and not the store's too."""
    for note in _note_texts(table):
        if read_price_title(note, currency).other_currency and not cells.names_currency(note, currency):
            cause = _(
                'The file says "{note}", and this store sells in {currency}.',
                note=cells.shorten(note),
                currency=currency,
            )
            raise _currency_error(cause, currency)


def _currency_error(cause: str, currency: str) -> UserError:
    remedy = _("Use a list in {currency}, or correct that text if it is wrong.", currency=currency)
    return UserError(join_messages(" ", [cause, remedy]))


def _find_doubting_notes(table: ListTable, title: PriceTitle, currency: str) -> list[str]:
    """Return the lines, such as "All prices excl. VAT", which say that shoppers do not pay a column's prices."""
    found = []
    for note in _note_texts(table):
        meaning = read_price_title(note, currency)
        tags = set(meaning.tags & {Tag.COST, Tag.NET, Tag.CENTS}) if meaning.names_price else set()
        letters = fold(re.sub(r"\d", "", note))
        for tag in Tag.COST, Tag.NET, Tag.OTHER:
            if any(word in letters for word in word_list("notes", tag)):
                tags.add(tag)
        # What the column's own title says is no news, and overrules a note.
        tags -= title.tags
        if title.is_selling:
            tags -= {Tag.COST, Tag.OTHER}
        if Tag.GROSS in title.tags:
            tags -= {Tag.NET}
        if tags:
            found.append(note)
    return found


def _find_noted_units(table: ListTable, currency: str) -> list[tuple[int, PriceUnit | None]]:
    """Return the lines such as "Prices per 100 g", each with the unit that holds from there on, or None.

    The unit of a heading such as "Herbs, per bunch" ends at the next heading.
    """
    found: list[tuple[int, PriceUnit | None]] = []
    general = None  # the unit that holds again when a section with its own has ended
    is_in_section = False
    for line, note in table.notes[:MAX_NOTES]:
        meaning = read_price_title(note, currency)
        has_unit_label = any(word in fold(note) for word in word_list("notes", "unit_labels"))
        is_only_unit = not meaning.unknown and Tag.FILLER in meaning.tags  # such as "per kg"
        is_about_prices = meaning.names_price or has_unit_label or is_only_unit
        if meaning.units and is_about_prices:
            general = meaning.units[0].spelled_as_in(note) if len(meaning.units) == 1 else None
            found.append((line, general))
            is_in_section = False
        elif unit := find_remarked_unit(note, currency):
            found.append((line, unit))
            is_in_section = line in table.headings
            if not is_in_section:
                general = unit
        elif is_in_section and line in table.headings:
            found.append((line, general))
            is_in_section = False
    return found


def _refuse_crossed_out_units(layout: TableLayout) -> None:
    """Refuse a line such as "Prices per 100 g" that is hidden or struck out, as it may or may not still hold."""
    formatting = layout.table.formatting
    crossed_out = formatting.hidden_lines | {line for line, _index in formatting.struck_cells}
    for line, unit in layout.noted_units:
        if unit and line in crossed_out:
            raise UserError(
                _(
                    "Line {line} names the unit {unit}, but is hidden or struck out. Show it plainly, or delete it.",
                    line=line,
                    unit=str(unit),
                )
            )


def _note_texts(table: ListTable) -> list[str]:
    return list(dict.fromkeys(note for _line, note in table.notes))[:MAX_NOTES]
