"""What the lines around a table say about its prices: titles, headings, footers and the sheet's name."""

import re

from kiosk.catalog import cells
from kiosk.catalog.lists.headers import PriceTitle, read_price_title
from kiosk.catalog.lists.tables import Table
from kiosk.catalog.lists.units import Unit, unit_at_end
from kiosk.catalog.lists.words import words
from kiosk.catalog.vocabulary import fold
from kiosk.errors import UserError, say

MAX_NOTES = 1000


def note_key(note: str) -> str:
    """Return a note without its figures, so that next week's has the same key."""
    return cells.shortened(re.sub(r"\d", "", note))


def refuse_other_currency(table: Table, currency: str) -> None:
    for note in _texts(table):
        if read_price_title(note, currency).other_currency and not cells.names_currency(note, currency):
            raise UserError(
                say(
                    'The file says "{note}", and this store sells in {currency}.',
                    note=cells.shortened(note),
                    currency=currency,
                )
            )


def doubting_notes(table: Table, title: PriceTitle, currency: str) -> list[str]:
    """Return the lines, such as "All prices excl. VAT", which say that shoppers do not pay a column's prices."""
    found = []
    for note in _texts(table):
        said = read_price_title(note, currency)
        tags = set(said.tags & {"cost", "net", "cents"}) if said.names_price else set()
        letters = fold(re.sub(r"\d", "", note))
        tags |= {kind for kind in ("cost", "net", "other") if any(word in letters for word in words("notes", kind))}
        tags -= title.tags
        if title.is_selling:
            tags -= {"cost", "other"}
        if "gross" in title.tags:
            tags -= {"net"}
        if tags:
            found.append(note)
    return found


def noted_units(table: Table, currency: str) -> list[tuple[int, Unit | None]]:
    """Return the lines such as "Prices per 100 g", each with its unit; or with None, if it names several."""
    found = []
    for line, note in table.notes[:MAX_NOTES]:
        said = read_price_title(note, currency)
        has_unit_label = any(word in fold(note) for word in words("notes", "unit_labels"))
        is_about_prices = said.names_price or has_unit_label or (not said.unknown and "filler" in said.tags)
        if said.units and is_about_prices:
            found.append((line, said.units[0].spelled_as_in(note) if len(said.units) == 1 else None))
        elif unit := unit_at_end(note, currency):
            found.append((line, unit))
    return found


def _texts(table: Table) -> list[str]:
    return list(dict.fromkeys(note for _, note in table.notes))[:MAX_NOTES]
