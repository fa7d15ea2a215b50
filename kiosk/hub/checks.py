"""Validates a change of the catalog.

The hub refuses a malformed change, in checks.sql, and a scale skips any that the hub's log holds from before. Both
read `RULES`, so its patterns must mean the same to Python and to PostgreSQL.
"""

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from kiosk.messages import _
from kiosk.selling.units import Per
from kiosk.storage.catalog import price_key
from kiosk.storage.photos import ExampleSource
from kiosk.storage.schema import examples, markdowns, model_choices, prices, products

MAX_TEXT_LENGTH = 4000  # checks.sql has the same limit
MAX_QUOTED_LENGTH = 40  # of a bad value in a message
PICTURE_NAME = r"[0-9a-f]{64}\.jpg"

_CODE = "[0-9]+"
_FILE_NAME = "[0-9a-z][0-9a-z-]{0,63}"  # it becomes a path
_AMOUNT = r"(?=.*[1-9])[0-9]{1,9}(\.[0-9]{1,6})?"  # above zero
_DAY = "(19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}"
_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?"
_MOMENT = f"{_DAY}[ T]{_TIME}(Z|[+-][01][0-9]:[0-5][0-9])"
_PER = "|".join(Per)
_NOTHING = "(?!)"
_DAY_LENGTH = len("2030-01-31")

_JSON_TYPE_OF_VALUE = {str: "string", int: "number", bool: "boolean"}
_JSON_TYPE_OF_COLUMN: dict[type, str] = {sa.Integer: "number", sa.Boolean: "boolean"}  # the others are strings
_KEY_COLUMNS = {products.name: "code", markdowns.name: "id", examples.name: "id", model_choices.name: "version"}


@dataclass(frozen=True)
class FieldRule:
    """What one field of a change may hold. checks.sql reads these attributes by name."""

    type: str  # in JSON
    pattern: str | None
    is_required: bool
    is_nullable: bool
    has_date: bool  # it begins with a day, which must exist


def _make_rules(table: sa.Table, **patterns: str) -> dict[str, FieldRule]:
    """Return a rule for each column of a table, from its definition and the pattern given for it."""
    rules = {}
    for column in table.columns:
        if column.primary_key and isinstance(column.type, sa.Integer):
            continue  # each database numbers these rows by itself
        pattern = patterns.get(column.name)
        rules[column.name] = FieldRule(
            type=_JSON_TYPE_OF_COLUMN.get(type(column.type), "string"),
            pattern=pattern,
            is_required=not column.nullable and column.server_default is None,
            is_nullable=bool(column.nullable),
            has_date=pattern in (_DAY, _MOMENT),
        )
    return rules


RULES = {
    products.name: _make_rules(
        products,
        code=_CODE,
        name=".+",
        tare_grams=r"[0-9]{1,9}(\.[0-9]{1,30})?",
        shelf_life_days="[0-9]{1,4}",
        till_code="[0-9]*",
        ean="([0-9]{8}|[0-9]{12,13})?",
        gtin="([0-9]{8}|[0-9]{12,14})?",
        picture=f"({PICTURE_NAME})?",
    ),
    prices.name: _make_rules(
        prices,
        product=_CODE,
        store=".+",
        amount=_AMOUNT,
        per=_PER,
        starts=_MOMENT,
        ends=_NOTHING,  # a price with an end would leave its product without one
    ),
    markdowns.name: _make_rules(
        markdowns,
        id=".+",
        product=_CODE,
        percent="[1-9][0-9]?",
        amount=_AMOUNT,
        per=_PER,
        starts=_TIME,
        ends=_TIME,
        day=_DAY,
    ),
    examples.name: _make_rules(examples, id=_FILE_NAME, product=_CODE, source="|".join(ExampleSource), time=_MOMENT),
    model_choices.name: _make_rules(model_choices, version=_FILE_NAME),
}


def find_change_problem(subject: str, key: str, before: object, after: object, currency: str) -> str | None:
    """Return why a change is malformed, or None. `problem_with_change` in checks.sql must give the same answers."""
    is_removal = after is None
    row = before if is_removal else after
    if subject not in RULES or not isinstance(row, dict) or not isinstance(before, dict | None):
        return _("it is not a change of the catalog")
    for name, rule in RULES[subject].items():
        if name not in row:
            if rule.is_required and not is_removal:
                return _("it lacks {field}", field=name)
        elif not _is_valid(row[name], rule):
            quoted = json.dumps(row[name])[:MAX_QUOTED_LENGTH]
            return _("{field} cannot be {value}", field=name, value=quoted)
    if key != _expected_key(subject, row):
        return _("its key does not match its contents")
    if is_removal:
        return None if _may_be_removed(subject, row) else _("that cannot be removed")
    if subject == prices.name and row["currency"] != currency:
        return _("its currency is not {currency}", currency=currency)
    if subject == markdowns.name and not _is_complete_markdown(row):
        return _("a markdown needs one product or category, and one percentage or price")
    return None


def _is_valid(value: Any, rule: FieldRule) -> bool:
    if value is None:
        return rule.is_nullable
    text = str(value)
    if _JSON_TYPE_OF_VALUE.get(type(value)) != rule.type or len(text) > MAX_TEXT_LENGTH or "\0" in text:
        return False
    if rule.pattern and not re.fullmatch(rule.pattern, text, re.DOTALL):
        return False
    if rule.has_date:
        try:
            date.fromisoformat(text[:_DAY_LENGTH])
        except ValueError:
            return False
    return True


def _expected_key(subject: str, row: dict[str, Any]) -> str | None:
    if subject != prices.name:
        return row.get(_KEY_COLUMNS[subject])
    if "product" not in row:
        return None
    return price_key(row["product"], row.get("store"))


def _may_be_removed(subject: str, row: dict[str, Any]) -> bool:
    if subject == prices.name:
        return bool(row.get("store") or row.get("starts"))  # every product keeps a price for the chain
    return subject in (markdowns.name, examples.name)


def _is_complete_markdown(row: dict[str, Any]) -> bool:
    given = {name for name, value in row.items() if value is not None}
    target = given & {"product", "category"}
    reduction = given & {"percent", "amount", "per"}
    return len(target) == 1 and reduction in ({"percent"}, {"amount", "per"})
