import queue
import time
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from PIL import Image

from hardware.link import TcpLink
from hardware.printers import zpl, zpl_printer
from hardware.printers.png_folder import PngFolder
from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.printers.simulator import SimulatedPrinter
from hardware.printers.zpl_printer import ZplPrinter
from tests.helpers import render_zpl

LABEL = Image.fromarray(np.random.default_rng(0).random((40, 61)) > 0.5)


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(zpl_printer, "REPLY_LIMIT", 0.5)
    labels = queue.SimpleQueue()
    with closing(SimulatedPrinter(labels.put)) as device:
        yield device, ZplPrinter(partial(TcpLink, device.cable.host, device.cable.port, 1)), labels


def host_status(first="030,0,0,0320,000,0,0,0,000,0,0,0", second="000,0,0,0,0,2,4,0,00000000,1,000"):
    return f"\x02{first}\x03\r\n\x02{second}\x03\r\n\x021234,0\x03\r\n".encode()


def test_an_independent_renderer_draws_the_same_dots_and_no_stripe_in_the_padding():
    drawn = np.asarray(render_zpl(zpl.encode_label(LABEL), (64, 40)).convert("1"))
    assert (drawn[:, :61] == np.asarray(LABEL)).all()
    assert drawn[:, 61:].all()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (host_status(), PrinterStatus.READY),
        (host_status(first="030,1,1,0320,000,0,0,0,000,0,0,0"), PrinterStatus.PAPER_OUT),
        (host_status(first="030,0,1,0320,000,0,0,0,000,0,0,0"), PrinterStatus.FAULT),
        (host_status(first="030,0,0,0320,000,0,0,0,000,0,0,1"), PrinterStatus.FAULT),
        (host_status(second="000,0,1,0,0,2,4,0,00000000,1,000"), PrinterStatus.HEAD_OPEN),
        (host_status(second="000,0,0,1,1,2,4,0,00000000,1,000"), PrinterStatus.FAULT),
        (host_status(second="000,0,0,1,0,2,4,0,00000000,1,000"), PrinterStatus.READY),  # needs no ribbon
    ],
)
def test_host_status(reply, expected):
    assert zpl.parse_status(reply).status is expected
    assert zpl.parse_status(reply[:-8]) is None


def test_prints(rig):
    _, printer, labels = rig
    assert printer.status() is PrinterStatus.READY
    assert printer.print(LABEL, "a") is PrintResult.PRINTED
    assert labels.get_nowait().crop((0, 0, 61, 40)).tobytes() == LABEL.tobytes()


def test_a_job_that_meets_no_paper_fails_and_never_comes_out_later(rig):
    device, printer, labels = rig
    device.has_paper = False
    assert printer.status() is PrinterStatus.PAPER_OUT
    assert printer.print(LABEL, "a") is PrintResult.FAILED
    device.has_paper = True
    assert printer.status() is PrinterStatus.READY
    time.sleep(0.05)
    assert labels.empty()


def test_silence_is_not_ready_and_after_a_job_is_unknown(rig):
    device, printer, _ = rig
    device.cable.plugged_in = False
    assert printer.status() is PrinterStatus.OFFLINE
    assert printer.print(LABEL, "a") is PrintResult.UNKNOWN


def test_a_job_that_could_not_be_sent_failed(rig):
    device, printer, _ = rig
    device.close()
    assert printer.status() is PrinterStatus.OFFLINE
    assert printer.print(LABEL, "a") is PrintResult.FAILED


def test_png_folder(tmp_path):
    assert PngFolder(tmp_path).print(LABEL, "a") is PrintResult.PRINTED
    assert Image.open(tmp_path / "a.png").tobytes() == LABEL.tobytes()
    assert PngFolder(tmp_path / "gone").status() is PrinterStatus.OFFLINE
    assert PngFolder(tmp_path / "gone").print(LABEL, "a") is PrintResult.FAILED
