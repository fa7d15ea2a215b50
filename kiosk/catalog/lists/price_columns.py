"""Decides which column holds what shoppers pay, or asks.

Of several prices, one is taken only if the meaning of the titles singles it out, or if they all agree.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.catalog.lists.headers import PriceTitle, read_price_title, read_title, split_words
from kiosk.catalog.lists.layout import Answers, Layout, PriceColumn, Question, places_of
from kiosk.catalog.lists.notes import doubting_notes, note_key, noted_units, refuse_other_currency
from kiosk.catalog.lists.tables import Table
from kiosk.catalog.lists.words import key_of, meaning_of, tax_rates, words
from kiosk.catalog.sellable import LEAP
from kiosk.catalog.vocabulary import IGNORE, fold
from kiosk.errors import UserError, say

NET_PRICE_CURRENCIES = ("CAD", "USD")  # where the till adds the tax
NOT_FOR_SHOPPERS = frozenset({"cost", "margin", "net", "other"})
_STATUSES = ("status", "off_sale")
_ROWS_COMPARED = 50
_CENT = Decimal("0.01")


def price_candidates(table: Table, places: list[int], currency: str) -> list[PriceColumn]:
    """Return the columns whose titles name any kind of price. "Price unit" and "Price list" name other fields."""
    columns = (_as_price(table, at, currency) for at in places)
    named = (column for column in columns if column.title.names_price)
    return [column for column in named if all(title.remark for title in read_title(table.header[column.at]))]


def settle_prices(layout: Layout, candidates: list[PriceColumn], saved: Answers, given: Answers, currency: str) -> None:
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
    is_answered_now = "price" in places_of(table, given.columns, by_position=True).values()
    overruled = {key for key, name in saved.columns.items() if name == IGNORE}
    for price in layout.prices:
        if price.title.other_currency:  # no answer can mend this
            title = table.key(price.at)
            raise UserError(say('The prices under "{title}" are not in {currency}.', title=title, currency=currency))
        for key, question in _doubts(layout, price, candidates if answered else [], currency):
            if is_answered_now:
                layout.overruled.append(key)
            elif key not in overruled:
                raise question
    _keep_own_branch(layout, candidates)
    layout.noted_units = noted_units(table, currency)


def _doubts(
    layout: Layout, price: PriceColumn, others: list[PriceColumn], currency: str
) -> Iterator[tuple[str, Question]]:
    """Yield each title or note that speaks against a price column, with the question that it raises."""
    table = layout.table
    title = table.key(price.at)
    for other in others:
        if _is_plain(price) and _is_plain(other) and _is_better(other.title, price.title) and table.sample(other.at):
            yield table.key(other.at), _question(layout, [other, price], [])
    for note in doubting_notes(table, price.title, currency):
        cause = say(
            'The file says "{note}". Do shoppers pay the prices under "{title}" as they stand?',
            note=cells.shortened(note),
            title=title,
        )
        yield note_key(note), Question(cause, table, "price", [price.at])
    for at in _higher_costs(layout, price, currency):
        cause = say('Most prices under "{title}" are below those under "{cost}".', title=title, cost=table.key(at))
        yield table.key(at), Question(cause, table, "price", [price.at, at])
    if currency not in NET_PRICE_CURRENCIES and "gross" not in price.title.tags:
        yield from _tax_doubts(layout, price, currency)


def _tax_doubts(layout: Layout, price: PriceColumn, currency: str) -> Iterator[tuple[str, Question]]:
    """Yield the columns whose cells show that a price is before tax, each with its question."""
    table = layout.table
    title = table.key(price.at)
    for at in layout.unexplained():
        other = read_price_title(table.header[at], currency)
        if other.tags & {"cost", "margin", "other"}:
            continue
        if cell := _find_tax_exclusion(table, at, currency):
            cause = say(
                'The column "{column}" says "{cell}". Do shoppers pay the prices under "{title}" as they stand?',
                column=table.key(at),
                cell=cells.shortened(cell),
                title=title,
            )
            yield table.key(at), Question(cause, table, "price", [price.at])
        elif not other.names_price and _is_price_plus_tax(table, at, price.at, currency):
            cause = say(
                '"{column}" looks like "{title}" plus tax. Which of them do shoppers pay?',
                column=table.key(at),
                title=title,
            )
            yield table.key(at), Question(cause, table, "price", [price.at, at])


def _find_tax_exclusion(table: Table, at: int, currency: str) -> str:
    """Return a cell such as "excl." or "zzgl. 7 %", which says that tax is still to be added; or else ""."""
    title_words = split_words(table.header[at]) + split_words(table.header[at].lower())  # "taxType", but "MwSt"
    is_tax_column = any(key_of(word) in words("tax", "titles") for word in title_words)
    # Under any other title, "net" may be the packaging, so all cells must be about tax.
    if not is_tax_column and not all(meaning_of("price", cell) in ("net", "gross") for cell in table.sample(at)):
        return ""
    for cell in dict.fromkeys(table.column(at)):
        letters = fold(re.sub(r"\d", "", cell))
        if letters and (letters in words("tax", "excluded") or "net" in read_price_title(cell, currency).tags):
            return cell
    return ""


def _is_price_plus_tax(table: Table, at: int, price_at: int, currency: str) -> bool:
    """Whether a column is, in most rows in which it differs, the price plus a usual rate of tax."""
    if _has_decimals(table, price_at) and not _has_decimals(table, at):
        return False  # a count
    pairs = [(gross, net) for gross, net in _amount_pairs(table, at, price_at, currency) if gross != net]
    taxed = sum(_is_net_plus_tax(gross, net) for gross, net in pairs)
    return 2 * taxed > len(pairs)


def _is_net_plus_tax(gross: Decimal, net: Decimal) -> bool:
    rounding = _CENT if gross % 1 or net % 1 else 1  # either figure may have been rounded from the other
    return gross > net and any(abs(net * (1 + rate) - gross) <= rounding for rate in tax_rates())


def _as_price(table: Table, at: int, currency: str) -> PriceColumn:
    general, branch = table.till.branch_of(table.header[at])
    # Of a header in two rows, such as "Cost" above "Price". Other text up there is a title or a date.
    upper = read_price_title(table.above(at), currency)
    if not upper.unknown and (upper.tags or upper.units) and read_price_title(general, currency).names_price:
        general = f"{general} ({table.above(at)})"
    return PriceColumn(at, read_price_title(general, currency), branch)


def _is_plain(price: PriceColumn) -> bool:
    """Whether the title is understood, and may be that of the selling price."""
    return not price.title.unknown and not price.title.tags & NOT_FOR_SHOPPERS


def _choose(layout: Layout, candidates: list[PriceColumn], currency: str) -> list[PriceColumn]:
    """Return the column that holds what shoppers pay; or none, for a list that changes no prices."""
    table = layout.table
    if branches := [price for price in candidates if price.branch]:
        _fill_from_general_price(table, branches, candidates)
        candidates = branches
    filled = [price for price in candidates if table.sample(price.at)]
    figures = [price for price in filled if table.mostly(price.at, cells.is_amount)]
    plain = list(filter(_is_plain, figures))
    unfit = [price.at for price in filled if price not in figures and _is_plain(price)]
    if unfit and not plain:
        cause = say("The cells under {columns} are not prices.", columns=table.quoted(unfit))
        others = [at for at in layout.unexplained() if table.mostly(at, cells.is_amount)]
        raise Question(cause, table, "price", others or unfit)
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


def _doubtful(layout: Layout, prices: list[PriceColumn], best: list[PriceColumn], currency: str) -> list[PriceColumn]:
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
        rivals = (at for at in layout.unexplained() if table.mostly(at, cells.is_amount) and _has_decimals(table, at))
        doubtful += [_as_price(table, at, currency) for at in rivals if at != best[0].at]
    return doubtful + _half_titled(layout, best[0], currency)


def _half_titled(layout: Layout, price: PriceColumn, currency: str) -> list[PriceColumn]:
    """Return the columns under a title such as "Brutto" or "New" whose figures look like those of the price."""
    table = layout.table
    found = []
    for at in layout.unexplained():
        column = _as_price(table, at, currency)
        is_qualifier = column.title.tags & {"gross", "selling", "rival", "current"} and not column.title.names_price
        if is_qualifier and _is_plain(column) and (_has_decimals(table, at) or not _has_decimals(table, price.at)):
            ratios = _ratios(table, at, price.at, currency)
            if 2 * sum(1 / LEAP < ratio < LEAP for ratio in ratios) > len(ratios):
                found.append(column)
    return found


def _has_decimals(table: Table, at: int) -> bool:
    return any("." in cell or "," in cell for cell in table.sample(at))


def _question(layout: Layout, choices: list[PriceColumn], all_prices: list[PriceColumn]) -> Question:
    table = layout.table
    places = [price.at for price in choices or all_prices]
    columns = table.quoted(places)
    if len(choices) > 1:
        cause = say("Which of these do shoppers pay here: {columns}?", columns=columns)
    elif choices:
        remark = " ".join(choices[0].title.unknown)
        cause = say('"{remark}" in the column "{title}" is not understood.', remark=remark, title=table.key(places[0]))
    elif any(price.title.tags & NOT_FOR_SHOPPERS == {"net"} for price in all_prices):
        cause = say("The only known price is {columns}, and a net price is not what shoppers pay.", columns=columns)
    else:
        cause = say("The only known price is {columns}, which is not the usual selling price.", columns=columns)
    if not choices:  # the selling price may be under a title that is not known
        places = [at for at in layout.unexplained() if table.mostly(at, cells.is_amount)]
    return Question(cause, table, "price", places)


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


def _content(layout: Layout, price: PriceColumn) -> object:
    """Return what is equal for two columns exactly if it does not matter which is taken."""
    statuses = [layout.table.column(at) for at in _statuses_of(layout, price)]
    return price.title.units, price.is_in_cents, layout.table.column(price.at), statuses


def _are_alternatives(table: Table, prices: list[PriceColumn]) -> bool:
    """Whether these are prices such as one per kg and one a piece, of which each row fills one."""
    units = {price.unit for price in prices}
    if None in units or len(units) < len(prices):
        return False
    return all(sum(bool(row[price.at].strip()) for price in prices) <= 1 for _, row in table.rows)


def _fill_from_general_price(table: Table, chosen: list[PriceColumn], candidates: list[PriceColumn]) -> None:
    """A till leaves a branch's price empty where the general one holds."""
    general = [price for price in candidates if _is_plain(price) and not price.branch]
    general = [price for price in general if price.title.tags <= {"price", "filler"}]
    for price in chosen:
        if price.branch and general:
            table.fill_from(price.at, general[0].at)


def _higher_costs(layout: Layout, price: PriceColumn, currency: str) -> Iterator[int]:
    """Yield the cost columns that are mostly above the price, as when two titles have been swapped."""
    table = layout.table
    for at in layout.unexplained():
        other = _as_price(table, at, currency).title
        is_cost = other.names_cost and not other.tags & {"other", "margin", "cents"}
        is_comparable = not other.unknown and other.units in (price.title.units, ()) and not price.is_in_cents
        if is_cost and is_comparable:
            ratios = _ratios(table, at, price.at, currency)
            if 2 * sum(ratio > 1 for ratio in ratios) > len(ratios):
                yield at


def _ratios(table: Table, at: int, other: int, currency: str) -> list[Decimal]:
    """Divide the first figures of one column by those of another."""
    pairs = _amount_pairs(table, at, other, currency)
    return [numerator / denominator for numerator, denominator in pairs if denominator]


def _amount_pairs(table: Table, at: int, other: int, currency: str) -> list[tuple[Decimal, Decimal]]:
    """Return the figures of two columns, from the first rows that have both."""
    pairs = []
    for _, row in table.rows[:_ROWS_COMPARED]:
        with suppress(ValueError, ArithmeticError):
            first, _ = cells.amount(row[at], currency, 2)
            second, _ = cells.amount(row[other], currency, 2)
            pairs.append((first, second))
    return pairs


def _branch_of_status(table: Table, at: int) -> str:
    """Return the folded words that follow the title of a status, which may be a branch's name."""
    general, branch = table.till.branch_of(table.header[at])
    titles = read_title(general)
    remark = "".join(titles[0].remark) if titles else ""
    return fold(branch or remark)


def _statuses_of(layout: Layout, price: PriceColumn) -> list[int]:
    """Return the status columns of the price's own branch."""
    branch = fold(price.branch or "".join(price.title.unknown))
    statuses = (at for name in _STATUSES for at in layout.fields.get(name, []))
    return [at for at in statuses if branch and _branch_of_status(layout.table, at) == branch]


def _keep_own_branch(layout: Layout, candidates: list[PriceColumn]) -> None:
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
                cause = say("Which of these says what is sold here: {columns}?", columns=table.quoted(unknown))
                raise Question(cause, table, "status", unknown)
            kept.append(unknown[0])
        if kept:
            layout.fields[name] = kept


def _may_name_branch(table: Table, at: int) -> bool:
    _, branch = table.till.branch_of(table.header[at])
    return bool(branch) or table.has_brackets(at)
