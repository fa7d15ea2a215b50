"""Time reports, exports, recording, backups and the hub on a large ledger, beside pandas as a baseline."""

import argparse
import json
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import psycopg
import sqlalchemy as sa

from benchmarks.cli_store import CliStore
from benchmarks.harness import Rows, describe_machine
from benchmarks.year_of_sales import FIRST_DAY, LAST_DAY, make_sales, open_store_with_sales
from kiosk.app import running_office
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub
from kiosk.hub.join import join_hub
from kiosk.hub.sync import LedgerSync
from kiosk.screens.robot import ScreenRobot
from kiosk.screens.staff.manager.dashboard import Dashboard, open_dashboard
from kiosk.selling.events import Sale
from kiosk.staff.sales import latest_sales
from kiosk.storage.ledger import record_sale
from kiosk.storage.pins import Person, Role
from kiosk.storage.schema import EntryKind, ledger
from kiosk.storage.selection import SaleFilter, Selection
from kiosk.storage.store import Store
from testkit.crashes import sell_with_crashes
from testkit.postgres import Postgres

MILLION = 1_000_000
SALES_PER_SCALE = 100_000
LATE_SALES = 30_000  # of a scale that sends them to a hub which is already full
KILLS = 200
MONTH = Selection(date(2026, 7, 1), date(2026, 7, 31))
YEAR = Selection(FIRST_DAY, LAST_DAY)

# What an analyst would give pandas: the sales between two days, each with its flag and status.
SALES_QUERY = """
    SELECT uuid, day, time, scale, product, total, quantity, unit, details,
        (SELECT max(outcome) FROM ledger WHERE sale = s.uuid AND kind = 'flag') AS flag,
        coalesce((SELECT max(kind) FROM ledger WHERE sale = s.uuid AND kind = 'void'),
            (SELECT outcome FROM ledger WHERE sale = s.uuid AND kind = 'print_result')) AS status
    FROM ledger s WHERE kind = 'sale' AND day BETWEEN ? AND ?
"""
EXPORTED_DETAILS = ["name", "category", "price", "per", "usual_price", "tare", "barcode", "offered", "seconds"]


def median_seconds(work: Callable[[], object], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def measure_screens(store: Store) -> Rows:
    """Time the manager's pages, from the tap until the page is painted."""
    with running_office(store, person=Person("benchmark", Role.MANAGER)) as window:
        window.show()
        screen = window.staff
        robot = ScreenRobot(screen)
        robot.until(lambda: not screen.is_busy)

        def show_dashboard(selection: Selection) -> None:
            open_dashboard(screen.navigator, selection)
            robot.until(lambda: not screen.is_busy, seconds=60)
            assert isinstance(screen.page, Dashboard), screen.message_line.text
            assert screen.page.report.counted.labels
            window.repaint()

        first = median_seconds(partial(show_dashboard, MONTH))
        later = median_seconds(partial(show_dashboard, MONTH), runs=5)
        yield "A month's dashboard: the first time / later", f"{first:.2f} / {later:.2f} s"
        year = median_seconds(partial(show_dashboard, YEAR), runs=3)
        yield "A year's dashboard", f"{year:.2f} s"

        list_sales = partial(latest_sales, screen.session.sales_source, YEAR, limit=200)
        any_sales = median_seconds(partial(list_sales, only=None), runs=3)
        flagged_sales = median_seconds(partial(list_sales, only=SaleFilter.FLAGGED), runs=3)
        yield "A year's last 200 sales / flagged ones", f"{any_sales:.2f} / {flagged_sales:.2f} s"
        window.hide()


def measure_pandas(store: Store, scratch: Path) -> Rows:
    """Time the same sums and the same export in pandas."""
    import pandas as pd

    def expand_details(sales: pd.DataFrame) -> pd.DataFrame:
        return sales.join(pd.DataFrame(map(json.loads, sales.pop("details")), columns=EXPORTED_DETAILS))

    export_file = scratch / "pandas.csv"
    with closing(sqlite3.connect(store.paths.database)) as connection:

        def sum_two_months() -> None:
            sales = expand_details(pd.read_sql(SALES_QUERY, connection, params=("2026-06-01", "2026-07-31")))
            counted = sales[sales.status == "printed"]
            hours = counted.time.str.slice(len("2026-07-01 "), len("2026-07-01 07"))
            for key in counted["product"], counted.day, hours:
                counted.groupby(key)[["total", "quantity", "seconds"]].sum()

        def export_year() -> None:
            for chunk in pd.read_sql(SALES_QUERY, connection, params=(str(FIRST_DAY), str(LAST_DAY)), chunksize=50_000):
                expand_details(chunk).to_csv(export_file, mode="a")

        yield "pandas: a month's sums, and the month before", f"{median_seconds(sum_two_months):.2f} s"
        yield "pandas: a year's CSV", f"{median_seconds(export_year):.0f} s"
    export_file.unlink()


def measure_commands(store: Store, scratch: Path, is_large: bool) -> Rows:
    """Time the commands, with their peak memory."""

    def measure(*arguments: object) -> str:
        seconds, megabytes = CliStore(store.folder).measure(*arguments)
        return f"{seconds:.1f} s, {megabytes:.0f} MB"

    month = ("--from", MONTH.first, "--to", MONTH.last)
    year = ("--from", YEAR.first, "--to", YEAR.last)
    yield "`sales report`, a month", measure("sales", "report", *month)
    yield "`sales export`, a month as HTML", measure("sales", "export", scratch / "out.html", *month)
    yield "`sales export`, a month as CSV", measure("sales", "export", scratch / "out.csv", *month)
    yield "`sales export`, a year as CSV", measure("sales", "export", scratch / "out.csv", *year)
    if not is_large:
        yield "`sales export`, a month as xlsx", measure("sales", "export", scratch / "out.xlsx", *month)
        yield "`sales verify`", measure("sales", "verify")
        yield "`backup`", measure("backup", scratch / "out.zip")
    for file in scratch.glob("out.*"):
        file.unlink()


def measure_recording(store: Store, scratch: Path) -> Rows:
    """Time the commit of a sale in the large ledger and in an empty one. They take turns, to meet the same disk."""

    def milliseconds_to_record(target: Store, sale: Sale) -> float:
        return 1000 * median_seconds(partial(record_sale, target, sale, datetime.now(UTC)))

    def p99(times: list[float]) -> float:
        return quantiles(times, n=100)[-1]

    large_times = []
    empty_times = []
    with closing(open_store_with_sales(scratch / "empty", 0)) as empty:
        for sale in make_sales(store, 1000, seed=2):
            large_times.append(milliseconds_to_record(store, sale))
            empty_times.append(milliseconds_to_record(empty, sale))
    shutil.rmtree(empty.folder)
    for name, statistic in [("median", median), ("p99", p99)]:
        figure = f"{statistic(large_times):.2f} / {statistic(empty_times):.2f} ms"
        yield f"Recording a sale, {name}: this ledger / an empty one", figure


def measure_hub(scratch: Path, scale_count: int) -> Rows:
    """Time a hub. One scale sends its sales, and those of the other scales are copies made within the server."""
    with closing(Postgres(is_durable=True)) as server:
        url = server.new_url()
        set_up_hub(url)
        first_scale = open_store_with_sales(scratch / "scale", SALES_PER_SCALE)
        late_scale = open_store_with_sales(scratch / "late", LATE_SALES)
        office = open_store_with_sales(scratch / "office", 0)
        for store in first_scale, late_scale, office:
            join_hub(store, url, store.folder.name, is_office=store is office)

        yield f"Hub, empty: intake of {SALES_PER_SCALE:,}", _measure_intake(first_scale, SALES_PER_SCALE)
        database_name = url.rpartition("/")[2]
        with server.as_superuser(database_name) as connection:
            _copy_sales_to_more_scales(connection, scale_count)
        for title, figure in measure_screens(office):
            yield f"Hub, {scale_count} scales: {title}", figure
        yield f"Hub, {scale_count} scales: intake of another {LATE_SALES:,}", _measure_intake(late_scale, LATE_SALES)


def _measure_intake(scale: Store, sale_count: int) -> str:
    with closing(Hub(scale.hub_url)) as hub, hub.autocommit() as connection:
        sync = LedgerSync(scale)
        start = time.perf_counter()
        while sync.send(connection):
            pass
        seconds = time.perf_counter() - start
        arrived = sa.select(sa.func.count()).where(ledger.c.scale == scale.scale_id, ledger.c.kind == EntryKind.SALE)
        assert connection.scalar(arrived) == sale_count
    return f"{sale_count / seconds:,.0f} sales a second"


def _copy_sales_to_more_scales(connection: psycopg.Connection, scale_count: int) -> None:
    """Copy the ledger and its tallies under new ids, with triggers off and the indexes made again afterwards."""
    index_query = "SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'ix_ledger%'"
    indexes = dict(connection.execute(index_query).fetchall())
    connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '2GB'")
    connection.execute("ALTER TABLE ledger DROP CONSTRAINT ledger_uuid_key")
    for name in indexes:
        connection.execute(f"DROP INDEX {name}")

    copies = f"generate_series(2, {scale_count}) copy"
    sources = {
        "ledger": f"ledger, {copies}",
        "day_tallies": f"{copies}, day_tallies ORDER BY day",
        "hour_tallies": f"{copies}, hour_tallies ORDER BY day",
    }
    for table, source in sources.items():
        columns = connection.execute(f"SELECT * FROM {table} LIMIT 0").description
        names = [column.name for column in columns if column.name != "id"]
        values = [f"{name} || copy" if name in ("uuid", "sale", "scale") else name for name in names]
        connection.execute(f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} FROM {source}")

    connection.execute("ALTER TABLE ledger ADD UNIQUE (uuid)")
    for statement in *indexes.values(), "VACUUM ANALYZE day_tallies, hour_tallies", "ANALYZE ledger", "CHECKPOINT":
        connection.execute(statement)


def count_crash_outcomes(scratch: Path) -> Rows:
    for outcome, count in sell_with_crashes(scratch / "killed", KILLS).items():
        yield f"After {KILLS} kills: {outcome}", str(count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sales", type=int, default=MILLION, help="in one year; each million takes 1.5 GB")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the made-up store for another run")
    parser.add_argument("--only", nargs="*", choices=["screens", "commands", "peers", "recording", "hub", "crashes"])
    arguments = parser.parse_args()
    is_large = arguments.sales > MILLION
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        store = open_store_with_sales((arguments.keep or scratch) / str(arguments.sales), arguments.sales)
        # These are generators, so a section runs only if it is printed.
        sections = {
            "screens": measure_screens(store),
            "commands": measure_commands(store, scratch, is_large),
            "recording": measure_recording(store, scratch),
            "hub": measure_hub(scratch, scale_count=arguments.sales // SALES_PER_SCALE),
        }
        if not is_large:
            sections["peers"] = measure_pandas(store, scratch)
            sections["crashes"] = count_crash_outcomes(scratch)
        print(f"{describe_machine()}\n| | {arguments.sales:,} sales |\n|---|---|")
        for name, rows in sections.items():
            if arguments.only is None or name in arguments.only:
                for title, figure in rows:
                    print(f"| {title} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
