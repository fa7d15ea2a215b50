"""The append-only, hash-chained record of sales, print results, voids and flags."""

import logging
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from hardware.printers.printer import PrintResult
from kiosk.selling.events import Sale
from kiosk.selling.pricing import Rules, is_container_heavy
from kiosk.storage.database import StorageError
from kiosk.storage.disk import make_room
from kiosk.storage.ledger.hash_chain import HASHED_COLUMNS, LedgerHead, entry_hash, read_head, select_head, write_head
from kiosk.storage.ledger.selection import Purpose
from kiosk.storage.schema import ledger
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

LedgerEntry = dict[str, Any]

_INSERT = ledger.insert()


def local_day(store: Store, moment: datetime) -> date:
    return store.local(moment).date()


def record_sale(store: Store, sale: Sale, moment: datetime) -> str:
    append_entries(store, entries := make_sale_entries(store, sale, moment))
    return str(entries[0]["uuid"])


def make_sale_entries(store: Store, sale: Sale, moment: datetime) -> list[LedgerEntry]:
    """The sale, and then its flags."""
    product, quote, recognition = sale.product, sale.quote, sale.recognition
    ranking = dict(recognition.ranking) if recognition else {}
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
        "residue": _text(quote.residue),
        "shelf_life_days": product.shelf_life_days,
        "origin": product.origin,
        "note": product.note,
        "barcode": quote.barcode,
        "gs1": quote.gs1,
        "offered": [[code, _probability(ranking.get(code, 0))] for code in sale.offered],
        "unsure": recognition and bool(recognition.unsure),
        "model": recognition and recognition.model.encode(errors="replace").decode().replace("\0", ""),
        "seconds": sale.seconds and round(sale.seconds, 2),
        "utc_offset": _utc_offset(store.local(moment)),  # the column of that name is not hashed, and this is
    }
    entry: LedgerEntry = {
        "uuid": (sale_id := str(uuid.uuid4())),
        "kind": "sale",
        "outcome": sale.pack and Purpose.PREPACK.value,
        "product": product.code,
        "total": quote.total,
        "currency": store.settings.store.currency,
        "quantity": Decimal(quote.count) if quote.count else quote.net,
        "unit": product.per.unit or "each",
        "details": details,
    }
    flags: list[LedgerEntry] = []
    if doubt := sale.cheaper_choice:
        about = {
            "seen": doubt.seen.code,
            "probability": _probability(doubt.probability),
            "at_stake": _text(doubt.at_stake),
        }
        flags.append({"kind": "flag", "sale": sale_id, "outcome": "cheaper_choice", "details": about})
    if sale.mixed:
        seen = [[each.product, _probability(each.probability)] for each in sale.mixed]
        flags.append({"kind": "flag", "sale": sale_id, "outcome": "mixed_platter", "details": {"seen": seen}})
    if tare_flag := _tare_flag(store.settings.rules, sale):
        flags.append({"kind": "flag", "sale": sale_id} | tare_flag)
    return [each | {"time": moment} for each in (entry, *flags)]


def _tare_flag(rules: Rules, sale: Sale) -> LedgerEntry | None:
    """Return the flag for a tare that may have been goods, with what they would have cost."""
    product, quote = sale.product, sale.quote
    about: dict[str, object] = {}
    if quote.tare:
        about["at_stake"] = _text(rules.as_money(quote.tare / product.per.size * product.price))
    if doubt := sale.suspect_tare:
        about |= {"seen": doubt.seen, "probability": _probability(doubt.probability)}
        return {"outcome": "produce_as_container", "details": about}
    if is_container_heavy(rules, quote):
        return {"outcome": "heavy_container", "details": about}
    return None


def record_print_result(store: Store, sale_id: str, result: PrintResult, replaces: str | None = None) -> None:
    if entries := make_result_entries(sale_id, result, replaces):
        append_entries(store, entries)


def make_result_entries(sale_id: str, result: PrintResult, replaces: str | None = None) -> list[LedgerEntry]:
    """An unknown result is the absence of an entry, as it is after a power cut."""
    entries = []
    if result in (PrintResult.PRINTED, PrintResult.FAILED):
        entries.append({"kind": "print_result", "sale": sale_id, "outcome": result.value})
    if replaces and result is not PrintResult.FAILED:  # else the pack keeps its old label
        entries.append({"kind": "void", "sale": replaces, "outcome": "relabelled"})
    return entries


def record_void(store: Store, sale_id: str) -> None:
    append_entries(store, make_void_entries(sale_id))


def make_void_entries(sale_id: str) -> list[LedgerEntry]:
    """A shopper's void is flagged, since the voided label still scans at the till."""
    return [{"kind": kind, "sale": sale_id, "outcome": "wrong_item"} for kind in ("void", "flag")]


def last_entry_time(store: Store) -> datetime | None:
    with store.database.read() as connection:
        time: datetime | None = connection.scalar(sa.select(ledger.c.time).order_by(ledger.c.id.desc()).limit(1))
    return time


def append_entries(store: Store, entries: list[LedgerEntry]) -> None:
    """On disk when it returns. An entry without a time is of now."""
    blank = dict.fromkeys(HASHED_COLUMNS) | {"store": store.id, "scale": store.scale_id}
    rows, now = [], store.now()
    for entry in entries:
        local = store.local(entry.get("time") or now)
        when = {"time": local.astimezone(UTC), "day": local.date(), "utc_offset": _utc_offset(local)}
        rows.append(blank | {"uuid": str(uuid.uuid4())} | entry | when)
    try:
        head = _chain(store, rows)
    except StorageError:
        if not make_room(store.folder):
            raise
        head = _chain(store, rows)
    try:
        write_head(store.folder, head)
    except OSError as error:
        log.warning("The ledger's head was not noted: %s", error)


def _chain(store: Store, rows: list[LedgerEntry]) -> LedgerHead:
    with store.database.write() as connection:
        # If the tail was cut or changed, the chain goes on from the noted head, and the break stays to be seen.
        head = max(read_head(store.folder) or LedgerHead(), select_head(connection), key=lambda each: each.entry)
        for row in rows:
            row["previous_hash"] = head.hash
            row["id"], row["hash"] = head = LedgerHead(head.entry + 1, entry_hash(row))
        connection.execute(_INSERT, rows)
    return head


def _utc_offset(local: datetime) -> int:
    return (local.utcoffset() or timedelta()) // timedelta(minutes=1)


def _probability(value: float) -> float:
    """Return a number that JSON can hold, so that no fault in recognition makes the ledger refuse a sale."""
    return round(min(float(value), 1), 4) if value > 0 else 0  # NaN compares as false


def _text(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:f}"
