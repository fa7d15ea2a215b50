"""Write the ledger: the append-only, hash-chained record of sales, print results, voids and flags.

An entry is a dictionary of the ledger's columns. The `make_...` functions build entries, `append_entries` commits them,
and the `record_...` functions do both.
"""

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
from kiosk.storage.hash_chain import HASHED_COLUMNS, LedgerHead, entry_hash, read_head, select_head, write_head
from kiosk.storage.schema import EntryKind, FlagReason, VoidReason, ledger
from kiosk.storage.selection import Purpose
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

LedgerEntry = dict[str, Any]

_INSERT_ENTRIES = ledger.insert()


def record_sale(store: Store, sale: Sale, moment: datetime) -> str:
    """Commit a sale with its flags, and return its id."""
    entries = make_sale_entries(store, sale, moment)
    append_entries(store, entries)
    return str(entries[0]["uuid"])


def record_print_result(store: Store, sale_id: str, result: PrintResult, replaces: str | None = None) -> None:
    """Commit what became of a sale's label. `replaces` is the id of a pre-pack that the label is for."""
    if entries := make_result_entries(sale_id, result, replaces):
        append_entries(store, entries)


def record_void(store: Store, sale_id: str) -> None:
    """Commit a shopper's void of a sale."""
    append_entries(store, make_void_entries(sale_id))


def make_sale_entries(store: Store, sale: Sale, moment: datetime) -> list[LedgerEntry]:
    """Return the entry of a sale, followed by those of its flags."""
    sale_id = str(uuid.uuid4())
    quote = sale.quote
    entries: list[LedgerEntry] = [
        {
            "uuid": sale_id,
            "kind": EntryKind.SALE,
            "time": moment,
            "outcome": Purpose.PREPACK if sale.pack else None,
            "product": sale.product.code,
            "total": quote.total,
            "currency": store.settings.store.currency,
            "quantity": Decimal(quote.count) if quote.count else quote.net,
            "unit": sale.product.per.unit or "each",
            "details": _make_sale_details(store, sale, moment),
        }
    ]
    for reason, details in _find_flags(store.settings.rules, sale).items():
        entries.append({"kind": EntryKind.FLAG, "time": moment, "sale": sale_id, "outcome": reason, "details": details})
    return entries


def make_result_entries(sale_id: str, result: PrintResult, replaces: str | None = None) -> list[LedgerEntry]:
    """Return the entries for a print's result. An unknown result has none, just as after a power cut."""
    entries = []
    if result in (PrintResult.PRINTED, PrintResult.FAILED):
        entries.append({"kind": EntryKind.PRINT_RESULT, "sale": sale_id, "outcome": result.value})
    if replaces and result is not PrintResult.FAILED:  # after a failure, the pack keeps its old label
        entries.append({"kind": EntryKind.VOID, "sale": replaces, "outcome": VoidReason.RELABELLED})
    return entries


def make_void_entries(sale_id: str) -> list[LedgerEntry]:
    """Return the entries for a shopper's void. It is flagged, since the voided label still scans at the till."""
    return [
        {"kind": EntryKind.VOID, "sale": sale_id, "outcome": VoidReason.WRONG_ITEM},
        {"kind": EntryKind.FLAG, "sale": sale_id, "outcome": FlagReason.WRONG_ITEM},
    ]


def append_entries(store: Store, entries: list[LedgerEntry]) -> None:
    """Commit entries in one transaction. They are on the disk when this returns. One without a time is dated now."""
    now = store.now()
    rows = [_make_row(store, entry, now) for entry in entries]
    try:
        head = _chain_and_insert(store, rows)
    except StorageError:
        if not make_room(store.folder):
            raise
        head = _chain_and_insert(store, rows)
    try:
        write_head(store.folder, head)
    except OSError as error:
        log.warning("The ledger's head was not noted: %s", error)


def last_entry_time(store: Store) -> datetime | None:
    """Return the time of the ledger's last entry, or None if it is empty."""
    with store.database.read() as connection:
        time: datetime | None = connection.scalar(sa.select(ledger.c.time).order_by(ledger.c.id.desc()).limit(1))
    return time


def local_day(store: Store, moment: datetime) -> date:
    """Return the day under which the ledger files a moment."""
    return store.local(moment).date()


def _make_row(store: Store, entry: LedgerEntry, now: datetime) -> LedgerEntry:
    """Return an entry with every column but its number and hashes."""
    local_time = store.local(entry.get("time") or now)
    row: LedgerEntry = dict.fromkeys(HASHED_COLUMNS)
    row.update(uuid=str(uuid.uuid4()), store=store.branch_id, scale=store.scale_id)
    row.update(entry)
    row.update(time=local_time.astimezone(UTC), day=local_time.date(), utc_offset=_utc_offset_minutes(local_time))
    return row


def _chain_and_insert(store: Store, rows: list[LedgerEntry]) -> LedgerHead:
    """Number and hash the rows, insert them, and return the new head."""
    with store.database.write() as connection:
        # If the tail was cut or changed, the chain goes on from the noted head, and the break stays to be seen.
        noted_head = read_head(store.folder) or LedgerHead()
        stored_head = select_head(connection)
        head = stored_head if stored_head.entry > noted_head.entry else noted_head
        for row in rows:
            row["id"] = head.entry + 1
            row["previous_hash"] = head.hash
            row["hash"] = entry_hash(row)
            head = LedgerHead(row["id"], row["hash"])
        connection.execute(_INSERT_ENTRIES, rows)
    return head


def _make_sale_details(store: Store, sale: Sale, moment: datetime) -> dict[str, object]:
    """Return what the label showed and what the camera suggested. Nothing from recognition may be unstorable."""
    product = sale.product
    quote = sale.quote
    recognition = sale.recognition
    ranking = dict(recognition.ranking) if recognition else {}
    packed = None
    if sale.pack:
        packed = (sale.pack.packed or local_day(store, moment)).isoformat()
    return {
        "name": product.name,
        "second_name": product.second_name,
        "category": product.category,
        "language": sale.language or store.settings.store.language,
        "packed": packed,
        "price": str(product.price),
        "usual_price": _decimal_text(product.usual_price),
        "per": product.per.value,
        "net": _decimal_text(quote.net),
        "tare": _decimal_text(quote.tare),
        "tare_source": quote.tare_source,
        "residue": _decimal_text(quote.residue),
        "shelf_life_days": product.shelf_life_days,
        "origin": product.origin,
        "note": product.note,
        "barcode": quote.barcode,
        "gs1": quote.gs1,
        "offered": [[code, _storable_probability(ranking.get(code, 0))] for code in sale.offered],
        "tile_sizes": [len(tile) for tile in sale.tiles],
        "unsure": bool(recognition.unsure) if recognition else None,
        "model": recognition.model.encode(errors="replace").decode().replace("\0", "") if recognition else None,
        "seconds": None if sale.seconds is None else round(sale.seconds, 2),
        "utc_offset": _utc_offset_minutes(store.local(moment)),  # the column of that name is not hashed, and this is
    }


def _find_flags(rules: Rules, sale: Sale) -> dict[FlagReason, dict[str, object]]:
    """Return the details of each reason for a manager to look at a sale."""
    flags: dict[FlagReason, dict[str, object]] = {}
    if sale.cheaper_choice:
        flags[FlagReason.CHEAPER_CHOICE] = {
            "seen": sale.cheaper_choice.seen.code,
            "probability": _storable_probability(sale.cheaper_choice.probability),
            "at_stake": _decimal_text(sale.cheaper_choice.at_stake),
        }
    if sale.mixed:
        seen = [[part.product, _storable_probability(part.probability)] for part in sale.mixed]
        flags[FlagReason.MIXED_PLATTER] = {"seen": seen}
    if sale.suspect_tare:
        flags[FlagReason.PRODUCE_AS_CONTAINER] = {
            **_tare_at_stake(rules, sale),
            "seen": sale.suspect_tare.seen,
            "probability": _storable_probability(sale.suspect_tare.probability),
        }
    elif is_container_heavy(rules, sale.quote):
        flags[FlagReason.HEAVY_CONTAINER] = _tare_at_stake(rules, sale)
    return flags


def _tare_at_stake(rules: Rules, sale: Sale) -> dict[str, object]:
    """Return the detail of a flag that says what the tare would have cost, had it been goods."""
    if not sale.quote.tare:
        return {}
    cost = rules.as_money(sale.quote.tare / sale.product.per.size * sale.product.price)
    return {"at_stake": _decimal_text(cost)}


def _utc_offset_minutes(local_time: datetime) -> int:
    return (local_time.utcoffset() or timedelta()) // timedelta(minutes=1)


def _storable_probability(value: float) -> float:
    """Return a number that JSON can hold, so that no fault in recognition makes the ledger refuse a sale."""
    return round(min(float(value), 1), 4) if value > 0 else 0  # NaN compares as false


def _decimal_text(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:f}"
