"""Kills a selling kiosk at random moments, and holds the labels that came out against its ledger."""

import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

from kiosk.app import real_devices, running_kiosk
from kiosk.devices import scale_from
from kiosk.screens.robot import Robot
from kiosk.selling.view import Stage
from kiosk.settings_file import first_settings
from kiosk.storage.ledger.verification import audit_store
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from tests.helpers import BANANA, ledger_rows, reviewed, scan, setting, stock
from tests.mocks.cables import TcpCable
from tests.mocks.printers import Zpl
from tests.mocks.scales import MockScale

LOADS_A_LIFE = 20


def sell_until_killed(folder, life, taps):
    """Every load has a weight of its own, so a barcode names one load."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    store, scale = Store(folder), MockScale("st-gs")
    port = f"socket://127.0.0.1:{TcpCable(scale.exchange).port}"
    devices = replace(real_devices(store), scale=scale_from(store.settings.scale.model_copy(update={"port": port})))
    with running_kiosk(store, devices) as kiosk:
        kiosk.window.show()
        robot = Robot(kiosk.screen)
        for load in range(LOADS_A_LIFE):
            robot.wait(lambda view: view.steady and view.weight == 0 and view.stage is not Stage.STOPPED)
            scale.kilograms = f"{(100 + life * LOADS_A_LIFE + load) / 1000:.3f}"
            robot.wait(lambda view: view.steady and view.weight and view.stage is Stage.CHOOSING)
            robot.until(lambda: (tile := robot.tile_of(BANANA.code)) and tile.takes_touch())
            taps.send(load)
            robot.choose(BANANA.code)
            robot.wait(lambda view: view.receipt)
            scale.kilograms = "0.000"


def crash(folder, times, seed=0):
    """Returns how many sales ended in each way."""
    printer, chance, processes = Zpl(), random.Random(seed), multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__])
    with closing(TcpCable(printer.exchange)) as cable:
        edit = setting(
            scale={"port": "/dev/null"},
            printer={"address": f"127.0.0.1:{cable.port}"},
            label={"barcode": "28IIIIIWWWWWC", "piece_barcode": "23IIIIIPPPPPC"},
            screen={"sound": False},
        )
        with closing(Store.create(folder, edit(first_settings("eu", "Crash")))) as store:
            stock(store, BANANA)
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
        assert reviewed(store).counted.labels == len(sales)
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
