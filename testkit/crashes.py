"""Kills a selling kiosk at random moments, and holds the labels that came out against its ledger."""

import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

from kiosk.app import open_devices, running_kiosk
from kiosk.backup.audit import audit_store
from kiosk.devices import make_scale
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.view import Stage
from kiosk.settings.file import new_settings_text
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from testkit.mocks.cables import TcpCable
from testkit.mocks.printers import Zpl
from testkit.mocks.scales import MockScale
from testkit.photos import scan
from testkit.products import BANANA, add_products, with_settings
from testkit.sales import ledger_rows, review_sales

LOADS_A_LIFE = 20


def sell_until_killed(folder, life, taps):
    """Every load has a weight of its own, so a barcode names one load."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    store, scale = Store(folder), MockScale("st-gs")
    port = f"socket://127.0.0.1:{TcpCable(scale.exchange).port}"
    devices = replace(open_devices(store), scale=make_scale(store.settings.scale.model_copy(update={"port": port})))
    with running_kiosk(store, devices) as kiosk:
        kiosk.window.show()
        robot = ShopperRobot(kiosk.screen)
        for load in range(LOADS_A_LIFE):
            robot.wait(lambda view: view.steady and view.weight == 0 and view.stage is not Stage.STOPPED)
            scale.kilograms = f"{(100 + life * LOADS_A_LIFE + load) / 1000:.3f}"
            robot.wait(lambda view: view.steady and view.weight and view.stage is Stage.CHOOSING)
            robot.until(lambda: (tile := robot.tile_of(BANANA.code)) and tile.accepts_touch())
            taps.send(load)
            robot.choose(BANANA.code)
            robot.wait(lambda view: view.receipt)
            scale.kilograms = "0.000"


def crash(folder, times, seed=0):
    """Returns how many sales ended in each way."""
    printer, chance, processes = Zpl(), random.Random(seed), multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__])
    with closing(TcpCable(printer.exchange)) as cable:
        edit = with_settings(
            scale={"port": "/dev/null"},
            printer={"address": f"127.0.0.1:{cable.port}"},
            label={"barcode": "28IIIIIWWWWWC", "piece_barcode": "23IIIIIPPPPPC"},
            screen={"sound": False},
        )
        with closing(Store.create(folder, edit(new_settings_text("eu", "Crash")))) as store:
            add_products(store, BANANA)
            set_pin(store, "1234")
        for life in range(times):
            heard, taps = processes.Pipe(duplex=False)
            (kiosk := processes.Process(target=sell_until_killed, args=(folder, life, taps))).start()
            taps.close()
            for _ in range(chance.randint(1, 3)):
                heard.recv()
            # Mostly while the sale is under way, which is a small part of a shopper's time.
            time.sleep(chance.uniform(0, chance.choice([0.05, 0.05, 0.05, 0.5])))
            kiosk.kill()
            kiosk.join()
            assert kiosk.exitcode == -9
            time.sleep(0.03)
            printer.buffer = b""  # half a job prints nothing

    labels = Counter(scan(label) for label in printer.labels)
    with closing(Store(folder)) as store:
        rows = ledger_rows(store)
        assert audit_store(store).breaks == []
        sales = {row.uuid: row.details["barcode"] for row in rows if row.kind == "sale"}
        assert review_sales(store).counted.labels == len(sales)
    printed = {sales[row.sale] for row in rows if row.outcome == "printed"}
    assert len(set(sales.values())) == len(sales), "a sale is doubled"
    assert set(labels.values()) <= {1}, "a label is doubled"
    assert printed <= labels.keys() <= set(sales.values()), "a label has no entry, or a printed sale no label"
    unknown = set(sales.values()) - printed
    return {
        "printed": len(printed),
        "unknown, with a label": len(unknown & labels.keys()),
        "unknown, without": len(unknown - labels.keys()),
    }
