"""Times review, export, recording, backup and the hub on large ledgers, beside pandas and plain SQL."""

import argparse
import json
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from statistics import median

import sqlalchemy as sa

from benchmarks.cli_store import CliStore
from benchmarks.harness import describe_machine
from benchmarks.year_of_sales import FIRST_DAY, LAST_DAY, made_up_sales, store_with
from kiosk.app import running_office
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub
from kiosk.hub.join import join_hub
from kiosk.hub.sync import LedgerSync
from kiosk.screens.robot import ScreenRobot
from kiosk.screens.staff.manager.dashboard import Dashboard, open_dashboard
from kiosk.storage.ledger.entries import record_sale
from kiosk.storage.ledger.selection import SaleFilter, Selection
from kiosk.storage.pins import Person, Role
from kiosk.storage.schema import ledger
from kiosk.storage.store import Store
from testkit.crashes import crash
from testkit.postgres import Postgres

Rows = Iterator[tuple[str, str]]

MILLION, SALES_A_SCALE = 1_000_000, 100_000
MONTH, YEAR = Selection(date(2026, 7, 1), date(2026, 7, 31)), Selection(FIRST_DAY, LAST_DAY)
WITH_STATUS = """
    SELECT uuid, day, time, scale, product, total, quantity, unit, details,
        (SELECT max(outcome) FROM ledger WHERE sale = s.uuid AND kind = 'flag') AS flag,
        coalesce((SELECT max(kind) FROM ledger WHERE sale = s.uuid AND kind = 'void'),
            (SELECT outcome FROM ledger WHERE sale = s.uuid AND kind = 'print_result')) AS status
    FROM ledger s WHERE kind = 'sale' AND day BETWEEN ? AND ?
"""


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def screens(store: Store) -> Rows:
    """From the tap until the page is painted."""
    with running_office(store, person=Person("benchmark", Role.MANAGER)) as window:
        window.show()
        shell, finger = window.staff, ScreenRobot(window.staff)
        finger.until(lambda: not shell.is_busy)

        def dashboard(selection: Selection) -> None:
            open_dashboard(shell, selection)
            finger.until(lambda: not shell.is_busy, 60)
            assert isinstance(shell.page, Dashboard) and shell.page.review.counted.labels, shell.message_line.text
            window.repaint()

        first, later = seconds(lambda: dashboard(MONTH)), seconds(lambda: dashboard(MONTH), 5)
        yield "A month's dashboard: the first time / later", f"{first:.2f} / {later:.2f} s"
        yield "A year's dashboard", f"{seconds(lambda: dashboard(YEAR), 3):.2f} s"
        lists = (
            seconds(lambda only=only: shell.office.sales.sales(YEAR, only, 200), 3)
            for only in (None, SaleFilter.FLAGGED)
        )
        yield "A year's last 200 sales / flagged ones", "{:.2f} / {:.2f} s".format(*lists)
        window.hide()


def peers(store: Store, scratch: Path) -> Rows:
    import pandas as pd

    def with_details(sales: pd.DataFrame) -> pd.DataFrame:
        shown = ["name", "category", "price", "per", "usual_price", "tare", "barcode", "offered", "seconds"]
        return sales.join(pd.DataFrame(map(json.loads, sales.pop("details")), columns=shown))

    with closing(sqlite3.connect(store.database.path)) as connection:

        def month() -> None:
            sales = with_details(pd.read_sql(WITH_STATUS, connection, params=("2026-06-01", "2026-07-31")))
            counted = sales[sales.status == "printed"]
            for key in counted["product"], counted.day, counted.time.str[11:13]:
                counted.groupby(key)[["total", "quantity", "seconds"]].sum()

        def export() -> None:
            for chunk in pd.read_sql(WITH_STATUS, connection, params=(str(FIRST_DAY), str(LAST_DAY)), chunksize=50_000):
                with_details(chunk).to_csv(scratch / "peer.csv", mode="a")

        yield "pandas: a month's sums, and the month before", f"{seconds(month):.2f} s"
        yield "pandas: a year's CSV", f"{seconds(export):.0f} s"
    (scratch / "peer.csv").unlink()


def commands(store: Store, scratch: Path, is_large: bool) -> Rows:
    def timed(*arguments: object, days: Selection | None = None) -> str:
        taken, megabytes = CliStore(store.folder).measure(
            *arguments, *(("--from", days.first, "--to", days.last) if days else ())
        )
        return f"{taken:.1f} s, {megabytes:.0f} MB"

    yield "`sales report`, a month", timed("sales", "report", days=MONTH)
    yield "`sales export`, a month as HTML", timed("sales", "export", scratch / "out.html", days=MONTH)
    yield "`sales export`, a month as CSV", timed("sales", "export", scratch / "out.csv", days=MONTH)
    yield "`sales export`, a year as CSV", timed("sales", "export", scratch / "out.csv", days=YEAR)
    if not is_large:
        yield "`sales export`, a month as xlsx", timed("sales", "export", scratch / "out.xlsx", days=MONTH)
        yield "`sales verify`", timed("sales", "verify")
        yield "`backup`", timed("backup", scratch / "out.zip")
    for each in scratch.glob("out.*"):
        each.unlink()


def recording(store: Store, scratch: Path) -> Rows:
    """In turns, so that both meet the same disk."""
    times: dict[Store, list[float]] = {store: [], (empty := store_with(scratch / "empty", 0)): []}
    for sale in made_up_sales(store, 1000, seed=2):
        for each, taken in times.items():
            taken.append(1000 * seconds(lambda: record_sale(each, sale, datetime.now(UTC))))  # noqa: B023
    for title, at in ("median", 500), ("p99", 990):
        yield (
            f"Recording a sale, {title}: this ledger / an empty one",
            "{:.2f} / {:.2f} ms".format(*(sorted(each)[at] for each in times.values())),
        )
    empty.close()
    shutil.rmtree(empty.folder)


def hub(scratch: Path, scales: int) -> Rows:
    """One scale's sales go up as they would. Those of more scales are copies, made within the server."""
    with closing(Postgres(is_durable=True)) as server:
        set_up_hub(url := server.new_url())
        scale = store_with(scratch / "scale", SALES_A_SCALE)
        late, office = store_with(scratch / "late", 30_000), store_with(scratch / "office", 0)
        for each in scale, late, office:
            join_hub(each, url, each.folder.name, is_office=each is office)

        def intake(source: Store, sales: int) -> str:
            with closing(Hub(source.settings.hub.url)) as own, own.autocommit() as connection:
                sender, start = LedgerSync(source), time.perf_counter()
                while sender.send(connection):
                    pass
                taken = time.perf_counter() - start
                arrived = sa.select(sa.func.count()).where(ledger.c.scale == source.scale_id, ledger.c.kind == "sale")
                assert connection.scalar(arrived) == sales
                return f"{sales / taken:,.0f} sales a second"

        yield f"Hub, empty: intake of {SALES_A_SCALE:,}", intake(scale, SALES_A_SCALE)
        with server.as_superuser(url.rpartition("/")[2]) as connection:
            _multiply(connection, scales)
        yield from ((f"Hub, {scales} scales: {title}", figure) for title, figure in screens(office))
        yield f"Hub, {scales} scales: intake of another 30,000", intake(late, 30_000)


def _multiply(connection, times: int) -> None:
    indexes = connection.execute(
        "SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'ix_ledger%'"
    ).fetchall()
    connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '2GB'")
    connection.execute(
        "ALTER TABLE ledger DROP CONSTRAINT ledger_uuid_key;" + "".join(f"DROP INDEX {name};" for name, _ in indexes)
    )
    for table in "ledger", "day_tallies", "hour_tallies":
        names = [
            each.name for each in connection.execute(f"SELECT * FROM {table} LIMIT 0").description if each.name != "id"
        ]
        values = (f"{name} || copy" if name in ("uuid", "sale", "scale") else name for name in names)
        source = (
            f"generate_series(2, {times}) copy, {table} ORDER BY day"
            if table != "ledger"
            else f"ledger, generate_series(2, {times}) copy"
        )
        connection.execute(f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} FROM {source}")
    connection.execute("ALTER TABLE ledger ADD UNIQUE (uuid);" + "".join(f"{making};" for _, making in indexes))
    for statement in "VACUUM ANALYZE day_tallies, hour_tallies", "ANALYZE ledger", "CHECKPOINT":
        connection.execute(statement)


def crashes(scratch: Path) -> Rows:
    for way, count in crash(scratch / "killed", 200).items():
        yield f"After 200 kills: {way}", str(count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sales", type=int, default=MILLION, help="in one year; each million takes 1.5 GB")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the made-up store for another run")
    parser.add_argument("--only", nargs="*", choices=["screens", "commands", "peers", "recording", "hub", "crashes"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch, is_large = Path(temporary), arguments.sales > MILLION
        store = store_with((arguments.keep or scratch) / str(arguments.sales), arguments.sales)
        parts = {
            "screens": screens(store),
            "commands": commands(store, scratch, is_large),
            "recording": recording(store, scratch),
            "hub": hub(scratch, arguments.sales // SALES_A_SCALE),
        }
        if not is_large:
            parts |= {"peers": peers(store, scratch), "crashes": crashes(scratch)}
        print(f"{describe_machine()}\n| | {arguments.sales:,} sales |\n|---|---|")
        for name, rows in parts.items():
            for title, figure in rows if arguments.only is None or name in arguments.only else ():
                print(f"| {title} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
