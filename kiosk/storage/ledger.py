"""The append-only, hash-chained record of sales, print results, voids and flags."""

import hashlib
import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from hardware.printers.printer import PrintResult
from kiosk.selling.events import Sale
from kiosk.storage.schema import ledger
from kiosk.storage.store import Store

PREPACK = "prepack"
_HASHED = [column.name for column in ledger.columns if column.name not in ("id", "hash")]
_LAST_HASH = sa.select(ledger.c.hash).order_by(ledger.c.id.desc()).limit(1)


def local_day(store: Store, moment: datetime) -> date:
    return store.local(moment).date()


def record_sale(store: Store, sale: Sale, moment: datetime) -> str:
    product, quote, sighting = sale.product, sale.quote, sale.sighting
    probabilities = dict(sighting.ranking) if sighting else {}
    details = {
        "name": product.name,
        "second_name": product.second_name,
        "category": product.category,
        "language": sale.language or store.settings.store.language,
        "packed": sale.pack and (sale.pack.packed or local_day(store, moment)).isoformat(),
        "price": str(product.price),
        "usual_price": _text(product.usual_price),
        "per": product.per.value,
        "net": _text(quote.net),
        "tare": _text(quote.tare),
        "tare_source": quote.tare_source,
        "shelf_life_days": product.shelf_life_days,
        "origin": product.origin,
        "note": product.note,
        "barcode": quote.barcode,
        "gs1": quote.gs1,
        "offered": [[code, round(probabilities.get(code, 0), 4)] for code in sale.offered],
        "unsure": sighting and sighting.unsure,
        "model": sighting and sighting.model,
        "seconds": sale.seconds and round(sale.seconds, 2),
    }
    entry = {
        "uuid": (sale_id := str(uuid.uuid4())),
        "kind": "sale",
        "outcome": sale.pack and PREPACK,
        "product": product.code,
        "total": quote.total,
        "currency": store.settings.store.currency,
        "quantity": Decimal(quote.count) if quote.count else quote.net,
        "unit": product.per.unit or "each",
        "details": details,
    }
    flags = []
    if doubt := sale.doubt:
        about = {"seen": doubt.seen.code, "probability": round(doubt.probability, 4), "at_stake": _text(doubt.at_stake)}
        flags.append({"kind": "flag", "sale": sale_id, "outcome": "cheaper_choice", "details": about})
    if sale.mixed:
        seen = [[each.product, round(each.probability, 4)] for each in sale.mixed]
        flags.append({"kind": "flag", "sale": sale_id, "outcome": "mixed_platter", "details": {"seen": seen}})
    _append(store, [entry, *flags], moment)
    return sale_id


def record_print_result(store: Store, sale_id: str, result: PrintResult, replaces: str | None = None) -> None:
    """An unknown result is the absence of an entry, as it is after a power cut."""
    entries = []
    if result in (PrintResult.PRINTED, PrintResult.FAILED):
        entries.append({"kind": "print_result", "sale": sale_id, "outcome": result.value})
    if replaces and result is not PrintResult.FAILED:  # else the pack keeps its old label
        entries.append({"kind": "void", "sale": replaces, "outcome": "relabelled"})
    if entries:
        _append(store, entries)


def record_void(store: Store, sale_id: str) -> None:
    """A shopper's void is flagged, since the voided label still scans at the till."""
    _append(store, [{"kind": kind, "sale": sale_id, "outcome": "wrong_item"} for kind in ("void", "flag")])


def last_entry_time(store: Store) -> datetime | None:
    with store.database.read() as connection:
        time: datetime | None = connection.scalar(sa.select(ledger.c.time).order_by(ledger.c.id.desc()).limit(1))
    return time


def entry_hash(entry: dict[str, Any]) -> str:
    def canonical(value: object) -> str:
        return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)

    text = json.dumps({name: entry[name] for name in _HASHED}, sort_keys=True, default=canonical)
    return hashlib.sha256(text.encode()).hexdigest()


def _append(store: Store, entries: list[dict[str, Any]], moment: datetime | None = None) -> None:
    """On disk when it returns."""
    moment = (moment or datetime.now(UTC)).astimezone(UTC)
    common = {"store": store.id, "scale": store.scale_id, "time": moment, "day": local_day(store, moment)}
    with store.database.write() as connection:
        previous = connection.scalar(_LAST_HASH) or ""
        for entry in entries:
            row = dict.fromkeys(_HASHED) | common | {"uuid": str(uuid.uuid4()), "previous_hash": previous} | entry
            row["hash"] = previous = entry_hash(row)
            connection.execute(ledger.insert(), row)


def _text(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:f}"
