"""Decides which column holds what shoppers pay, or asks.

Of several prices, one is taken only if the meaning of the titles singles it out, or if they all agree.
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
from kiosk.catalog.lists.vocabulary import (
    PriceTitle,
    PriceUnit,
    find_trailing_unit,
    meaning_of,
    read_price_title,
    read_title,
    split_words,
    tax_rates,
    word_key,
    word_list,
)
from kiosk.catalog.sellable import LEAP_FACTOR
from kiosk.errors import UserError
from kiosk.messages import _

NET_PRICE_CURRENCIES = ("CAD", "USD")  # where the till adds the tax
NOT_FOR_SHOPPERS = frozenset({"cost", "margin", "net", "other"})
_STATUSES = ("status", "off_sale")
_ROWS_COMPARED = 50
_CENT = Decimal("0.01")


def price_candidates(table: ListTable, places: list[int], currency: str) -> list[PriceColumn]:
    """Return the columns whose titles name any kind of price. "Price unit" and "Price list" name other fields."""
    columns = (_as_price(table, at, currency) for at in places)
    named = (column for column in columns if column.title.names_price)
    return [column for column in named if all(title.remark for title in read_title(table.header[column.at]))]


def settle_prices(
    layout: TableLayout, candidates: list[PriceColumn], saved: Answers, given: Answers, currency: str
) -> None:
    """Fill in the layout's prices, and keep only the status columns of their branch."""
    table = layout.table
    refuse_other_currency(table, currency)
    answered = layout.fields.pop("price", None)
    if answered:
        layout.prices = [_as_price(table, answered[0], currency)]
        _fill_from_general_price(table, layout.prices, candidates)
    else:
        layout.prices = _choose(layout, candidates, currency)
    # An answer that was saved for another list must not silence what is new in this one.
    is_answered_now = "price" in find_named_columns(table, given.columns, by_position=True).values()
    overruled = {key for key, name in saved.columns.items() if name == IGNORE}
    for price in layout.prices:
        if price.title.other_currency:  # no answer can mend this
            title = table.column_key(price.at)
            raise UserError(_('The prices under "{title}" are not in {currency}.', title=title, currency=currency))
        for key, question in _doubts(layout, price, candidates if answered else [], currency):
            if is_answered_now:
                layout.overruled.append(key)
            elif key not in overruled:
                raise question
    _keep_own_branch(layout, candidates)
    layout.noted_units = noted_units(table, currency)


def _doubts(
    layout: TableLayout, price: PriceColumn, others: list[PriceColumn], currency: str
) -> Iterator[tuple[str, ColumnQuestion]]:
    """Yield each title or note that speaks against a price column, with the question that it raises."""
    table = layout.table
    title = table.column_key(price.at)
    for other in others:
        if _is_plain(price) and _is_plain(other) and _is_better(other.title, price.title) and table.sample(other.at):
            yield table.column_key(other.at), _question(layout, [other, price], [])
    for note in doubting_notes(table, price.title, currency):
        cause = _(
            'The file says "{note}". Do shoppers pay the prices under "{title}" as they stand?',
            note=cells.shorten(note),
            title=title,
        )
        yield note_key(note), ColumnQuestion(cause, table, "price", [price.at])
    for at in _higher_costs(layout, price, currency):
        cause = _('Most prices under "{title}" are below those under "{cost}".', title=title, cost=table.column_key(at))
        yield table.column_key(at), ColumnQuestion(cause, table, "price", [price.at, at])
    if currency not in NET_PRICE_CURRENCIES and "gross" not in price.title.tags:
        yield from _tax_doubts(layout, price, currency)


def _tax_doubts(layout: TableLayout, price: PriceColumn, currency: str) -> Iterator[tuple[str, ColumnQuestion]]:
    """Yield the columns whose cells show that a price is before tax, each with its question."""
    table = layout.table
    title = table.column_key(price.at)
    for at in layout.unexplained_columns():
        other = read_price_title(table.header[at], currency)
        if other.tags & {"cost", "margin", "other"}:
            continue
        if cell := _find_tax_exclusion(table, at, currency):
            cause = _(
                'The column "{column}" says "{cell}". Do shoppers pay the prices under "{title}" as they stand?',
                column=table.column_key(at),
                cell=cells.shorten(cell),
                title=title,
            )
            yield table.column_key(at), ColumnQuestion(cause, table, "price", [price.at])
        elif not other.names_price and _is_price_plus_tax(table, at, price.at, currency):
            cause = _(
                '"{column}" looks like "{title}" plus tax. Which of them do shoppers pay?',
                column=table.column_key(at),
                title=title,
            )
            yield table.column_key(at), ColumnQuestion(cause, table, "price", [price.at, at])


def _find_tax_exclusion(table: ListTable, at: int, currency: str) -> str:
    """Return a cell such as "excl." or "zzgl. 7 %", which says that tax is still to be added; or else ""."""
    title_words = split_words(table.header[at]) + split_words(table.header[at].lower())  # "taxType", but "MwSt"
    is_tax_column = any(word_key(word) in word_list("tax", "titles") for word in title_words)
    # Under any other title, "net" may be the packaging, so all cells must be about tax.
    if not is_tax_column and not all(meaning_of("price", cell) in ("net", "gross") for cell in table.sample(at)):
        return ""
    for cell in dict.fromkeys(table.column(at)):
        letters = fold(re.sub(r"\d", "", cell))
        if letters and (letters in word_list("tax", "excluded") or "net" in read_price_title(cell, currency).tags):
            return cell
    return ""


def _is_price_plus_tax(table: ListTable, at: int, price_at: int, currency: str) -> bool:
    """Whether a column is, in most rows in which it differs, the price plus a usual rate of tax."""
    if _has_decimals(table, price_at) and not _has_decimals(table, at):
        return False  # a count
    pairs = [(gross, net) for gross, net in _amount_pairs(table, at, price_at, currency) if gross != net]
    taxed = sum(_is_net_plus_tax(gross, net) for gross, net in pairs)
    return 2 * taxed > len(pairs)


def _is_net_plus_tax(gross: Decimal, net: Decimal) -> bool:
    rounding = _CENT if gross % 1 or net % 1 else 1  # either figure may have been rounded from the other
    return gross > net and any(abs(net * (1 + rate) - gross) <= rounding for rate in tax_rates())


def _as_price(table: ListTable, at: int, currency: str) -> PriceColumn:
    general, branch = table.till.branch_of(table.header[at])
    # Of a header in two rows, such as "Cost" above "Price". Other text up there is a title or a date.
    upper = read_price_title(table.upper_title(at), currency)
    if not upper.unknown and (upper.tags or upper.units) and read_price_title(general, currency).names_price:
        general = f"{general} ({table.upper_title(at)})"
    return PriceColumn(at, read_price_title(general, currency), branch)


def _is_plain(price: PriceColumn) -> bool:
    """Whether the title is understood, and may be that of the selling price."""
    return not price.title.unknown and not price.title.tags & NOT_FOR_SHOPPERS


def _choose(layout: TableLayout, candidates: list[PriceColumn], currency: str) -> list[PriceColumn]:
    """Return the column that holds what shoppers pay; or none, for a list that changes no prices."""
    table = layout.table
    if branches := [price for price in candidates if price.branch]:
        _fill_from_general_price(table, branches, candidates)
        candidates = branches
    filled = [price for price in candidates if table.sample(price.at)]
    figures = [price for price in filled if table.is_mostly(price.at, cells.is_amount)]
    plain = list(filter(_is_plain, figures))
    unfit = [price.at for price in filled if price not in figures and _is_plain(price)]
    if unfit and not plain:
        cause = _("The cells under {columns} are not prices.", columns=table.quote_columns(unfit))
        others = [at for at in layout.unexplained_columns() if table.is_mostly(at, cells.is_amount)]
        raise ColumnQuestion(cause, table, "price", others or unfit)
    if not figures:
        return list(filter(_is_plain, candidates))[:1]  # each row then says that its price is missing

    own_currency = [price for price in plain if not price.title.other_currency]
    plain = own_currency or plain
    best = [price for price in plain if not any(_is_better(other.title, price.title) for other in plain)]
    doubtful = _doubtful(layout, figures, best, currency)
    choices = sorted({*best, *doubtful}, key=lambda price: price.at)
    if best and all(_content(layout, other) == _content(layout, best[0]) for other in choices):
        return best[:1]
    if best and not doubtful and _are_alternatives(table, best):
        return best
    raise _question(layout, choices, figures)


def _doubtful(
    layout: TableLayout, prices: list[PriceColumn], best: list[PriceColumn], currency: str
) -> list[PriceColumn]:
    """Return the columns that the titles alone cannot rule out beside the best ones."""
    table = layout.table
    # A title with an unknown word may be anything, even with "old" in it: "Price Old Town".
    doubtful = [price for price in prices if price.title.unknown and not price.title.tags & {"cost", "margin"}]
    if not best:
        return doubtful
    if currency in NET_PRICE_CURRENCIES and any("gross" in price.title.tags for price in best):
        ruled_out = NOT_FOR_SHOPPERS - {"net"}
        doubtful += [price for price in prices if price not in best and not price.title.tags & ruled_out]
    if best[0].title.tags <= {"vague_price", "filler"}:  # "Rate" may be that of the tax
        rivals = (
            at
            for at in layout.unexplained_columns()
            if table.is_mostly(at, cells.is_amount) and _has_decimals(table, at)
        )
        doubtful += [_as_price(table, at, currency) for at in rivals if at != best[0].at]
    return doubtful + _half_titled(layout, best[0], currency)


def _half_titled(layout: TableLayout, price: PriceColumn, currency: str) -> list[PriceColumn]:
    """Return the columns under a title such as "Brutto" or "New" whose figures look like those of the price."""
    table = layout.table
    found = []
    for at in layout.unexplained_columns():
        column = _as_price(table, at, currency)
        is_qualifier = column.title.tags & {"gross", "selling", "rival", "current"} and not column.title.names_price
        if is_qualifier and _is_plain(column) and (_has_decimals(table, at) or not _has_decimals(table, price.at)):
            ratios = _ratios(table, at, price.at, currency)
            if 2 * sum(1 / LEAP_FACTOR < ratio < LEAP_FACTOR for ratio in ratios) > len(ratios):
                found.append(column)
    return found


def _has_decimals(table: ListTable, at: int) -> bool:
    return any("." in cell or "," in cell for cell in table.sample(at))


def _question(layout: TableLayout, choices: list[PriceColumn], all_prices: list[PriceColumn]) -> ColumnQuestion:
    table = layout.table
    places = [price.at for price in choices or all_prices]
    columns = table.quote_columns(places)
    if len(choices) > 1:
        cause = _("Which of these do shoppers pay here: {columns}?", columns=columns)
    elif choices:
        remark = " ".join(choices[0].title.unknown)
        cause = _(
            '"{remark}" in the column "{title}" is not understood.', remark=remark, title=table.column_key(places[0])
        )
    elif any(price.title.tags & NOT_FOR_SHOPPERS == {"net"} for price in all_prices):
        cause = _("The only known price is {columns}, and a net price is not what shoppers pay.", columns=columns)
    else:
        cause = _("The only known price is {columns}, which is not the usual selling price.", columns=columns)
    if not choices:  # the selling price may be under a title that is not known
        places = [at for at in layout.unexplained_columns() if table.is_mostly(at, cells.is_amount)]
    return ColumnQuestion(cause, table, "price", places)


def _is_better(one: PriceTitle, other: PriceTitle) -> bool:
    """Whether the titles alone say that `one` is more surely what shoppers pay."""
    if "rival" in one.tags | other.tags:
        return False
    if ("weak" in one.tags) != ("weak" in other.tags):
        return "weak" in other.tags and (one.is_selling or "current" in one.tags)
    return _merits(one) > _merits(other)


def _merits(title: PriceTitle) -> set[str]:
    merits = {"selling"} if title.is_selling else set()
    if "gross" in title.tags:
        merits.add("gross")
    return merits


def _content(layout: TableLayout, price: PriceColumn) -> object:
    """Return what is equal for two columns exactly if it does not matter which is taken."""
    statuses = [layout.table.column(at) for at in _statuses_of(layout, price)]
    return price.title.units, price.is_in_cents, layout.table.column(price.at), statuses


def _are_alternatives(table: ListTable, prices: list[PriceColumn]) -> bool:
    """Whether these are prices such as one per kg and one a piece, of which each row fills one."""
    units = {price.unit for price in prices}
    if None in units or len(units) < len(prices):
        return False
    return all(sum(bool(row[price.at].strip()) for price in prices) <= 1 for _, row in table.rows)


def _fill_from_general_price(table: ListTable, chosen: list[PriceColumn], candidates: list[PriceColumn]) -> None:
    """A till leaves a branch's price empty where the general one holds."""
    general = [price for price in candidates if _is_plain(price) and not price.branch]
    general = [price for price in general if price.title.tags <= {"price", "filler"}]
    for price in chosen:
        if price.branch and general:
            table.fill_from(price.at, general[0].at)


def _higher_costs(layout: TableLayout, price: PriceColumn, currency: str) -> Iterator[int]:
    """Yield the cost columns that are mostly above the price, as when two titles have been swapped."""
    table = layout.table
    for at in layout.unexplained_columns():
        other = _as_price(table, at, currency).title
        is_cost = other.names_cost and not other.tags & {"other", "margin", "cents"}
        is_comparable = not other.unknown and other.units in (price.title.units, ()) and not price.is_in_cents
        if is_cost and is_comparable:
            ratios = _ratios(table, at, price.at, currency)
            if 2 * sum(ratio > 1 for ratio in ratios) > len(ratios):
                yield at


def _ratios(table: ListTable, at: int, other: int, currency: str) -> list[Decimal]:
    """Divide the first figures of one column by those of another."""
    pairs = _amount_pairs(table, at, other, currency)
    return [numerator / denominator for numerator, denominator in pairs if denominator]


def _amount_pairs(table: ListTable, at: int, other: int, currency: str) -> list[tuple[Decimal, Decimal]]:
    """Return the figures of two columns, from the first rows that have both."""
    pairs = []
    for _line, row in table.rows[:_ROWS_COMPARED]:
        with suppress(ValueError, ArithmeticError):
            first, _ = cells.parse_amount(row[at], currency, 2)
            second, _ = cells.parse_amount(row[other], currency, 2)
            pairs.append((first, second))
    return pairs


def _branch_of_status(table: ListTable, at: int) -> str:
    """Return the folded words that follow the title of a status, which may be a branch's name."""
    general, branch = table.till.branch_of(table.header[at])
    titles = read_title(general)
    remark = "".join(titles[0].remark) if titles else ""
    return fold(branch or remark)


def _statuses_of(layout: TableLayout, price: PriceColumn) -> list[int]:
    """Return the status columns of the price's own branch."""
    branch = fold(price.branch or "".join(price.title.unknown))
    statuses = (at for name in _STATUSES for at in layout.fields.get(name, []))
    return [at for at in statuses if branch and _branch_of_status(layout.table, at) == branch]


def _keep_own_branch(layout: TableLayout, candidates: list[PriceColumn]) -> None:
    """Drop the status columns of other branches. Ask about those whose branch is not known."""
    table = layout.table
    own = {at for price in layout.prices for at in _statuses_of(layout, price)}
    own |= {at for at, name in layout.answered.items() if name == "status"}
    of_others = {at for price in candidates for at in _statuses_of(layout, price)}
    for name in _STATUSES:
        places = [at for at in layout.fields.pop(name, []) if table.sample(at)]
        remarked = [at for at in places if _branch_of_status(table, at) and at not in own]
        kept = [at for at in places if at not in remarked]
        unknown = [at for at in remarked if at not in of_others and _may_name_branch(table, at)]
        if unknown and not own:
            if any(table.column(at) != table.column(unknown[0]) for at in unknown[1:]):
                cause = _("Which of these says what is sold here: {columns}?", columns=table.quote_columns(unknown))
                raise ColumnQuestion(cause, table, "status", unknown)
            kept.append(unknown[0])
        if kept:
            layout.fields[name] = kept


def _may_name_branch(table: ListTable, at: int) -> bool:
    _, branch = table.till.branch_of(table.header[at])
    return bool(branch) or table.has_brackets(at)


# JOINED from kiosk/catalog/lists/notes.py:
# What the lines around a table say about its prices: titles, headings, footers and the sheet's name.


MAX_NOTES = 1000


def note_key(note: str) -> str:
    """Return a note without its figures, so that next week's has the same key."""
    return cells.shorten(re.sub(r"\d", "", note))


def refuse_other_currency(table: ListTable, currency: str) -> None:
    for note in _texts(table):
        if read_price_title(note, currency).other_currency and not cells.names_currency(note, currency):
            raise UserError(
                _(
                    'The file says "{note}", and this store sells in {currency}.',
                    note=cells.shorten(note),
                    currency=currency,
                )
            )


def doubting_notes(table: ListTable, title: PriceTitle, currency: str) -> list[str]:
    """Return the lines, such as "All prices excl. VAT", which say that shoppers do not pay a column's prices."""
    found = []
    for note in _texts(table):
        said = read_price_title(note, currency)
        tags = set(said.tags & {"cost", "net", "cents"}) if said.names_price else set()
        letters = fold(re.sub(r"\d", "", note))
        tags |= {kind for kind in ("cost", "net", "other") if any(word in letters for word in word_list("notes", kind))}
        tags -= title.tags
        if title.is_selling:
            tags -= {"cost", "other"}
        if "gross" in title.tags:
            tags -= {"net"}
        if tags:
            found.append(note)
    return found


def noted_units(table: ListTable, currency: str) -> list[tuple[int, PriceUnit | None]]:
    """Return the lines such as "Prices per 100 g", each with its unit; or with None, if it names several."""
    found = []
    for line, note in table.notes[:MAX_NOTES]:
        said = read_price_title(note, currency)
        has_unit_label = any(word in fold(note) for word in word_list("notes", "unit_labels"))
        is_about_prices = said.names_price or has_unit_label or (not said.unknown and "filler" in said.tags)
        if said.units and is_about_prices:
            found.append((line, said.units[0].spelled_as_in(note) if len(said.units) == 1 else None))
        elif unit := find_trailing_unit(note, currency):
            found.append((line, unit))
    return found


def _texts(table: ListTable) -> list[str]:
    return list(dict.fromkeys(note for _, note in table.notes))[:MAX_NOTES]
