"""Plays many shoppers through one kiosk, joined to a hub, and shows whether anything grows."""

import argparse
import logging
import tempfile
import time
from contextlib import ExitStack, closing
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
from testkit.soak import Soak, usage


class Crashes(logging.Handler):
    """A worker that fails is started again, which must not hide that it failed."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info or record.levelno >= logging.ERROR:
            self.count += 1
            print(self.format(record), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shoppers", type=int, default=10_000)
    shoppers = parser.parse_args().shoppers
    logging.getLogger().addHandler(crashes := Crashes())
    start_qt()
    with ExitStack() as stack:
        folder, server = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            stack.enter_context(closing(Postgres())),
        )
        set_up_hub(url := server.new_url())

        def make_store(products, edit) -> Store:
            add_products(store := Store.create(folder / "store", edit(new_settings_text("eu", "Soak"))), *products)
            return store

        shop = MockShop(
            stack, make_store, folder, camera="banana", before_start=lambda store: join_hub(store, url, "Soak")
        )
        tune_for_ui_latency()
        soak, start = Soak(shop, folder), time.monotonic()
        print(f"{describe_machine()}\n| Shoppers | Minutes | MB | Threads | File handles |\n|---|---|---|---|---|")
        for number in soak.run(shoppers, trouble_every=50):
            if number % (shoppers // 20) == 1:
                print(
                    "| {:,} | {:.1f} | {} | {} | {} |".format(number, (time.monotonic() - start) / 60, *usage()),
                    flush=True,
                )
        print("| {:,} | {:.1f} | {} | {} | {} |".format(shoppers, (time.monotonic() - start) / 60, *usage()))
        soak.check()
        sync(shop.store)
        with server.as_superuser(url.rpartition("/")[2]) as hub:
            (total,) = hub.execute("SELECT sum(total) FROM hour_tallies").fetchone()
        assert (total.scaleb(-6), crashes.count) == (soak.takings, 0)
        print(
            f"{soak.barcodes.total():,} labels for {soak.takings}, each rightly priced, in the ledger and at the hub."
        )
        print(", ".join(f"{trouble}: {times}" for trouble, times in soak.happened.items()))


if __name__ == "__main__":
    main()
