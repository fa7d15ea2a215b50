"""What has become of a sale, as SQL about a row of the ledger. With `until`, as it stood at that entry."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from kiosk.storage.ledger.selection import COUNTED, SaleStatus
from kiosk.storage.schema import ExactDecimal, day_tallies, hour_tallies, ledger

Until = sa.ColumnElement[int] | None
_later = ledger.alias("later")


def status_of(until: Until = None) -> sa.ColumnElement[str]:
    return sa.case(
        (_about_sale("void", _later.c.kind, until).exists(), SaleStatus.VOIDED.value),
        else_=sa.func.coalesce(_last("print_result", _later.c.outcome, until), SaleStatus.UNKNOWN.value),
    )


def flag_of(until: Until = None) -> sa.ColumnElement[str]:
    """The last reason, or an empty text."""
    return sa.func.coalesce(_last("flag", _later.c.outcome, until), "")


def stake_of(until: Until = None) -> sa.ColumnElement[Any]:
    """What the dearer goods would have cost more; for other flags, the whole label."""
    stake = sa.func.coalesce(millionths(_later.c.details["at_stake"]), ledger.c.total)
    return sa.type_coerce(sa.func.coalesce(_last("flag", stake, until), 0), ExactDecimal)


def millionths(detail: Any) -> sa.ColumnElement[int]:
    return sa.cast(sa.func.round(sa.cast(detail.as_string(), sa.Numeric) * 1_000_000), sa.BigInteger)


def _about_sale(kind: str, wanted: sa.ColumnElement[Any], until: Until) -> sa.Select[Any]:
    query = sa.select(wanted).where(_later.c.sale == ledger.c.uuid, _later.c.kind == kind).correlate_except(_later)
    return query if until is None else query.where(_later.c.id <= until)


def _last(kind: str, wanted: sa.ColumnElement[Any], until: Until) -> sa.ScalarSelect[Any]:
    # By the alphabet, in which the index has them, and in which a sale's flags also come.
    return _about_sale(kind, wanted, until).order_by(_later.c.outcome.desc()).limit(1).scalar_subquery()


# JOINED from kiosk/storage/ledger/tallying.py:
# Keeps the tallies: sums of the ledger by day and by hour.
#
# A trigger adds each entry in its own transaction. So reports are never behind, and no scale needs the right to change
# a hub's sums. A later entry about a sale moves it from the row of how it stood to that of how it stands.


TALLIES = (day_tallies, hour_tallies)
LONGEST_WEIGHING = 120  # seconds; after that the goods were left lying

_SQLITE_TRIGGER = "CREATE TRIGGER tally AFTER INSERT ON ledger BEGIN {body}; END"
# A function keeps its first plans, which must not be those for a ledger that is still small.
_POSTGRESQL_TRIGGER = """
CREATE OR REPLACE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET enable_bitmapscan = off SET jit = off
AS $$ BEGIN {body}; RETURN NULL; END $$;
CREATE OR REPLACE TRIGGER tally AFTER INSERT ON ledger REFERENCING NEW TABLE AS added EXECUTE FUNCTION tally()
"""


def recount_tallies(connection: sa.Connection) -> None:
    """Also puts the trigger in place, which comes first as it keeps a hub's scales waiting."""
    dialect: Any
    added: sa.FromClause
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("DROP TRIGGER IF EXISTS tally")
        new = (sa.literal_column(f"NEW.{name}", ledger.c[name].type).label(name) for name in ("id", "uuid", "sale"))
        template, added, dialect = _SQLITE_TRIGGER, sa.select(*new).subquery("added"), sqlite
    else:
        transition = sa.table("added", sa.column("id"), sa.column("uuid"), sa.column("sale"))
        template, added, dialect = _POSTGRESQL_TRIGGER, transition, postgresql
    as_text = {"dialect": dialect.dialect(paramstyle="named"), "compile_kwargs": {"literal_binds": True}}
    body = ";\n".join(str(each.compile(**as_text)) for table in TALLIES for each in _moves(table, added, dialect))
    connection.exec_driver_sql(template.format(body=body), execution_options={"no_parameters": True})
    for table in TALLIES:
        connection.execute(table.delete())
        connection.execute(table.insert().from_select(table.columns.keys(), _whole_ledger(table)))


def first_miscounted_day(connection: sa.Connection) -> str | None:
    days = []
    for table in TALLIES:
        counted = sa.select(_whole_ledger(table).cte("counted"))
        for one, other in (counted, sa.select(table)), (sa.select(table), counted):
            differing = sa.except_(one, other).subquery()
            days.append(connection.scalar(sa.select(sa.cast(sa.func.min(differing.c.day), sa.Text))))
    return min(filter(None, days), default=None)


def _whole_ledger(table: sa.Table) -> sa.Select[Any]:
    return _summed(table, _facts(table, sa.literal(1), None).where(ledger.c.product.is_not(None)))


def _moves(table: sa.Table, added: sa.FromClause, dialect: Any) -> list[Any]:
    about = sa.func.coalesce(added.c.sale, added.c.uuid)
    span = sa.select(about.label("sale"), sa.func.min(added.c.id).label("low"), sa.func.max(added.c.id).label("high"))
    touched = span.group_by(about).subquery("touched")
    signs = sa.union_all(sa.select(sa.literal(1).label("sign")), sa.select(sa.literal(-1))).subquery("signs")
    until = sa.case((signs.c.sign == 1, touched.c.high), else_=touched.c.low - 1)
    sales = touched.join(ledger, ledger.c.uuid == touched.c.sale).join(signs, ledger.c.id <= until)
    facts = _facts(table, signs.c.sign, until).select_from(sales).where(ledger.c.product.is_not(None))

    adding = dialect.insert(table).from_select(table.columns.keys(), _summed(table, facts))
    sums = {each.name: each + adding.excluded[each.name] for each in table.columns if not each.primary_key}
    return [
        adding.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums),
        table.delete().where(table.c.labels == 0),
    ]


def _facts(table: sa.Table, sign: sa.ColumnElement[int], until: Until) -> sa.Select[Any]:
    """One row a sale, with the table's columns and a sign."""
    details, status = ledger.c.details, status_of(until)
    seconds = millionths(details["seconds"])
    is_timed = seconds <= LONGEST_WEIGHING * 1_000_000
    minute = sa.cast(60 * sa.extract("hour", ledger.c.time) + sa.extract("minute", ledger.c.time), sa.Integer)
    facts = {
        **{name: ledger.c[name] for name in ("day", "scale", "product", "unit", "total", "quantity")},
        "category": sa.func.coalesce(details["category"].as_string(), ""),
        "purpose": sa.func.coalesce(ledger.c.outcome, ""),
        "hour": (minute + ledger.c.utc_offset + 24 * 60) // 60 % 24,
        "status": status,
        "flag": flag_of(until),
        "labels": sa.literal(1),
        "at_stake": stake_of(until),
        "looked": _one_if(details["model"].as_string().is_not(None)),
        "first": _one_if(details["offered", 0, 0].as_string() == ledger.c.product),
        "among": _one_if(details["offered"].as_string().contains('"' + ledger.c.product + '"')),
        "timed": _one_if(is_timed),
        "seconds": sa.case((is_timed, seconds), else_=0),
    }
    if "status" not in table.c:
        sign = sign * _one_if(status.in_([each.value for each in COUNTED]))
    return sa.select(*(facts[name].label(name) for name in table.columns.keys()), sign.label("sign"))  # noqa: SIM118


def _summed(table: sa.Table, facts: sa.Select[Any]) -> sa.Select[Any]:
    rows = facts.limit(2**31 - 1).subquery("facts")  # the limit has each fact worked out once
    keys = [rows.c[each.name] for each in table.primary_key]
    sums = [sa.func.sum(rows.c.sign * rows.c[each.name]).label(each.name) for each in table.c if not each.primary_key]
    return sa.select(*keys, *sums).group_by(*keys).having(sa.or_(*(each.element != 0 for each in sums)))


def _one_if(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.case((condition, 1), else_=0)
