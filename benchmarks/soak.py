"""Plays many shoppers through one kiosk, joined to a hub, and shows whether anything grows."""

import argparse
import logging
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path

from benchmarks.harness import describe_machine
from kiosk.hub.admin import set_up_hub
from kiosk.hub.join import join_hub
from kiosk.screens.application import start_qt, tune_for_ui_latency
from kiosk.settings.file import new_settings_text
from kiosk.storage.store import Store
from testkit.hub import sync
from testkit.postgres import Postgres
from testkit.products import add_products
from testkit.shop import MockShop
from testkit.soak import Soak

DISTURB_EVERY = 50  # shoppers
ROWS = 20


class CrashCounter(logging.Handler):
    """Prints and counts errors. The supervisor restarts a worker that fails, which must not hide that it failed."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info or record.levelno >= logging.ERROR:
            self.count += 1
            print(self.format(record), flush=True)


def print_usage(shoppers: int, started: float) -> None:
    """Print a row with this process's memory, threads and file handles."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    megabytes = int(status["VmRSS"].split()[0]) // 1024
    handles = len(list(Path("/proc/self/fd").iterdir()))
    minutes = (time.monotonic() - started) / 60
    print(f"| {shoppers:,} | {minutes:.1f} | {megabytes} | {threading.active_count()} | {handles} |", flush=True)


def open_shop(stack: ExitStack, folder: Path, hub_url: str) -> MockShop:
    """Start a kiosk on mock devices, with a new store that has joined the hub."""

    def make_store(products, edit) -> Store:
        store = Store.create(folder / "store", edit(new_settings_text("eu", "Soak")))
        add_products(store, *products)
        return store

    def join(store: Store) -> None:
        join_hub(store, hub_url, "Soak")

    return MockShop(stack, make_store, folder, camera="banana", before_start=join, notices_silence=True)


def read_takings_at_hub(server: Postgres, hub_url: str) -> Decimal:
    database = hub_url.rpartition("/")[2]
    with server.as_superuser(database) as hub:
        (millionths,) = hub.execute("SELECT sum(total) FROM hour_tallies").fetchone()
    return millionths.scaleb(-6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shoppers", type=int, default=10_000)
    shoppers = parser.parse_args().shoppers
    crashes = CrashCounter()
    logging.getLogger().addHandler(crashes)
    start_qt()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(closing(Postgres()))
        hub_url = server.new_url()
        set_up_hub(hub_url)
        shop = open_shop(stack, folder, hub_url)
        tune_for_ui_latency()
        soak = Soak(shop, folder)

        print(f"{describe_machine()}\n| Shoppers | Minutes | MB | Threads | File handles |\n|---|---|---|---|---|")
        started = time.monotonic()
        row_every = max(1, shoppers // ROWS)
        for number in soak.run(shoppers, DISTURB_EVERY):
            if (number - 1) % row_every == 0:
                print_usage(number, started)
        print_usage(shoppers, started)

        soak.check_ledger()
        sync(shop.store)
        assert read_takings_at_hub(server, hub_url) == soak.takings
        assert crashes.count == 0
        labels = soak.barcodes.total()
        print(f"{labels:,} labels for {soak.takings}, each at the right price, in the ledger and at the hub.")
        print(", ".join(f"{name}: {count}" for name, count in soak.disturbance_counts.items()))


if __name__ == "__main__":
    main()
