"""Asks about what could make a table mean something else than its titles say."""

import re

from kiosk.catalog import cells
from kiosk.catalog.lists.headers import read_price_title, read_title, split_words
from kiosk.catalog.lists.layout import Layout, Question
from kiosk.catalog.lists.tables import Table
from kiosk.catalog.lists.units import unit_or_none
from kiosk.catalog.lists.words import meaning_of, words
from kiosk.catalog.vocabulary import COLUMN_NAMES, IGNORE, fold
from kiosk.errors import UserError, say


def check_table(table: Table, free: list[int], currency: str) -> None:
    """Refuse a table that is no single price list. `free` are the columns that staff have not named."""
    repeated = [title for title in table.header if title.strip() and table.header.count(title) > 1]
    has_codes = any(found.field == "code" for title in repeated for found in read_title(title))
    if has_codes and any(read_price_title(title, currency).names_price for title in repeated):
        raise UserError(say("The file has tables side by side. Put one below the other."))
    _refuse_sales(table, free)


def check_layout(layout: Layout, currency: str) -> None:
    """Raise a Question if a column that is not imported may matter."""
    _ask_about_code(layout)
    _ask_about_quantity(layout)
    _ask_about_validity(layout)
    _ask_about_on_sale(layout)
    _ask_about_units(layout, currency)
    _ask_about_rest(layout)


def _refuse_sales(table: Table, free: list[int]) -> None:
    """Refuse a list of sales. It has codes and prices too, but they are old, and may be marked down."""
    found: dict[str, int] = {}
    for at in free:
        title = re.split(r"[(（\[]", table.header[at])[0]
        if kind := meaning_of("sales", title):
            found[kind] = at
    if "takings" in found or {"when", "amount"} <= found.keys():
        at = found["takings"] if "takings" in found else found["when"]
        cause = say(
            'This looks like a list of sales, as it has {columns}. If it is a price list, have "{title}" ignored.',
            columns=table.quoted(found.values()),
            title=table.key(at),
        )
        raise Question(cause, table, IGNORE, [at])


def _ask_about_code(layout: Layout) -> None:
    """Ask if the code may be only the row's number, as "Nr" is beside "Scale PLU"."""
    table = layout.table
    (code,) = layout.fields["code"]
    if code in layout.answered or fold(table.header[code]) not in words("codes", "weak"):
        return
    for at in layout.unexplained():
        has_hint = any(hint in fold(table.header[at]) for hint in words("codes", "hints"))
        if has_hint and table.can_hold(at, "code") and table.column(at) != table.column(code):
            cause = say(
                "Which of these is the number that the till knows: {columns}?", columns=table.quoted([code, at])
            )
            raise Question(cause, table, "code", [code, at])


def _ask_about_quantity(layout: Layout) -> None:
    """Ask about "Potatoes, 2.5, kg, 3.99" under "Name, Qty, Unit, Price", which may be the price of a bag."""
    table = layout.table
    amounts = layout.fields.get("quantity", []) + layout.fields.get("content", [])
    before_unit = [at for at in amounts if layout.fields.get("per") == [at + 1]]
    after_unit = [at for at in amounts if layout.fields.get("per") == [at - 1] and layout.meaning(at + 1) == "price"]
    for at in before_unit + after_unit + layout.fields.get("price_quantity", []):
        figures = (cell for cell in table.column(at) if re.fullmatch(r"[\d.,]+", cell))
        if layout.prices and any(not re.fullmatch(r"[01]([.,]0*)?", cell) for cell in figures):
            cause = say(
                'The prices may be for the amounts under "{title}". If each is for one unit, have that column ignored.',
                title=table.key(at),
            )
            raise Question(cause, table, IGNORE, [at])


def _ask_about_validity(layout: Layout) -> None:
    for at in layout.fields.get("validity", []):
        if layout.prices and layout.table.sample(at):
            cause = say(
                'An import holds at once, whatever the dates under "{title}" say. If that is right, have them ignored.',
                title=layout.table.key(at),
            )
            raise Question(cause, layout.table, IGNORE, [at])


def _ask_about_on_sale(layout: Layout) -> None:
    """Ask about a column "On sale" that says no, which may mean either "not sold" or "not reduced"."""
    table = layout.table
    for at in layout.fields.get("status_or_offer", []):
        meanings = {meaning_of("cells", cell) if cell else "blank" for cell in table.column(at)}
        if meanings & {"no", "off_sale"} or meanings == {"yes", "blank"}:
            cause = say(
                'Does "{title}" say which products are sold? If it only marks offers, have it ignored.',
                title=table.key(at),
            )
            raise Question(cause, table, "status", [at])


def _ask_about_units(layout: Layout, currency: str) -> None:
    """Ask about a column of units under a title that is not known, if nothing else says what the prices are for."""
    if not layout.prices or "per" in layout.fields or any(price.unit for price in layout.prices):
        return
    table = layout.table
    for at in layout.unexplained():
        is_shipping = any(meaning_of("other_units", word) for word in split_words(table.header[at]))
        is_purchase = "cost" in read_price_title(table.header[at], currency).tags
        if not (is_shipping or is_purchase) and table.mostly(at, lambda cell: unit_or_none(cell, currency)):
            cause = say(
                "It is not clear that {columns} holds the {name}.", columns=table.quoted([at]), name=COLUMN_NAMES["per"]
            )
            raise Question(cause, table, "per", [at])


def _ask_about_rest(layout: Layout) -> None:
    """Ask if the table has no price or no name, while a column that could be it is unexplained."""
    table = layout.table
    figures = [at for at in layout.unexplained() if table.mostly(at, cells.is_amount)]
    if figures and not layout.prices:
        cause = say(
            "No column is known as the price. Is it one of these: {columns}? If not, have them ignored.",
            columns=table.quoted(figures),
        )
        raise Question(cause, table, "price", figures)
    texts = [at for at in layout.unexplained() if at not in figures and table.can_hold(at, "name")]
    if texts and not table.is_recognised and "name" not in layout.fields:
        cause = say(
            "No column is known as the name. Is it one of these: {columns}? If not, have them ignored.",
            columns=table.quoted(texts),
        )
        raise Question(cause, table, "name", texts)
