import socket
import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest
from PIL import Image

from hardware.link import DeviceFileLink, LineSettings, SerialLink, TcpLink
from hardware.printers import driver
from hardware.printers.driver import LANGUAGES, PngFolder, PrinterDriver
from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.printers.simulator import SimulatedPrinter
from tests.mocks.cables import PtyCable, TcpCable
from tests.mocks.printers import MOCK_PRINTERS

LABEL = Image.fromarray((np.random.default_rng(0).random((40, 100)) > 0.5).repeat(4, axis=1))

every_printer = pytest.mark.parametrize("language", LANGUAGES)
every_transport = pytest.mark.parametrize("transport", ["tcp", "serial", "usb"])


@pytest.fixture
def rig(monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "REPLY_TIMEOUT", 0.3)

    def rig(language, transport="tcp", device=None, **options):
        device = device or MOCK_PRINTERS[language]()
        cable = TcpCable(device.exchange) if transport == "tcp" else PtyCable(device.exchange, tmp_path / "port")
        stack.callback(cable.close)
        connect = {
            "tcp": lambda: TcpLink("127.0.0.1", cable.port),
            "serial": lambda: SerialLink(str(cable.path), LineSettings(115_200, "8N1", "rts-cts")),
            "usb": lambda: DeviceFileLink(str(cable.path)),
        }[transport]
        return device, cable, PrinterDriver(connect, LANGUAGES[language], **options)

    with ExitStack() as stack:
        yield rig


def prints_only_the_next_label(device, printer):
    before = len(device.printed)
    assert printer.status() is PrinterStatus.READY
    assert printer.print(LABEL, "b") is PrintResult.PRINTED
    assert [label.tobytes() for label in device.labels[before:]] == [LABEL.tobytes()]


@every_printer
@every_transport
@pytest.mark.parametrize("fault", ["paper_out", "head_open"])
def test_a_job_that_meets_a_fault_fails_and_never_comes_out_later(rig, language, transport, fault):
    device, _, printer = rig(language, transport)
    device.fault_at_next_job = fault
    assert printer.print(LABEL, "a") is PrintResult.FAILED
    assert printer.status() == fault
    device.fault = None
    prints_only_the_next_label(device, printer)
    assert len(device.printed) == 1


@every_printer
@every_transport
@pytest.mark.slow
def test_silence_after_a_job_is_unknown_and_then_not_ready(rig, language, transport):
    device, _, printer = rig(language, transport)
    device.fault_at_next_job = "silence"
    assert printer.print(LABEL, "a") is PrintResult.UNKNOWN
    assert printer.status() is PrinterStatus.OFFLINE
    device.silent = False
    prints_only_the_next_label(device, printer)
    assert len(device.printed) == 2


@every_printer
def test_a_printer_that_is_silent_for_lack_of_paper_drops_its_job(rig, language):
    device, _, printer = rig(language)
    device.fault, device.silent = "paper_out", True
    assert printer.print(LABEL, "a") is PrintResult.UNKNOWN
    time.sleep(0.1)
    device.fault, device.silent = None, False
    prints_only_the_next_label(device, printer)
    assert len(device.printed) == 1


@every_printer
@every_transport
@pytest.mark.slow
def test_a_cable_cut_mid_label_leaves_nothing_in_the_printer(rig, language, transport):
    device, cable, printer = rig(language, transport)
    cable.cut_after = 500
    assert printer.print(LABEL, "a") in (PrintResult.FAILED, PrintResult.UNKNOWN)
    cable.close()
    assert printer.status() is PrinterStatus.OFFLINE
    cable.plug_in()
    prints_only_the_next_label(device, printer)
    assert len(device.printed) == 1


@every_printer
@every_transport
def test_a_job_that_could_not_be_sent_failed(rig, language, transport):
    _, cable, printer = rig(language, transport)
    cable.close()
    assert printer.print(LABEL, "a") is PrintResult.FAILED


@every_printer
def test_a_printer_that_cannot_report_is_never_asked(rig, language):
    device, _, printer = rig(language, reports_status=False)
    device.silent = True
    assert printer.status() is PrinterStatus.READY
    assert printer.print(LABEL, "a") is PrintResult.SENT
    time.sleep(0.1)
    assert len(device.printed) == 1


@pytest.mark.parametrize(("baud", "result"), [(19_200, PrintResult.PRINTED), (2_000_000, PrintResult.UNKNOWN)])
def test_patience_grows_with_the_time_that_a_job_takes_on_the_line(rig, baud, result):
    device, cable, printer = rig("zpl", baud=baud)
    cable.exchange = lambda received: time.sleep(len(received) / 5000) or device.exchange(received)
    assert printer.print(LABEL, "a") is result


def test_a_printer_that_takes_no_data_holds_nobody_for_ever(monkeypatch):
    monkeypatch.setattr(driver, "REPLY_TIMEOUT", 0.2)
    with closing(socket.create_server(("127.0.0.1", 0))) as deaf:
        printer = PrinterDriver(partial(TcpLink, *deaf.getsockname()), LANGUAGES["zpl"], baud=10**9)
        assert printer.print(Image.new("1", (8000, 8000)), "a") is PrintResult.FAILED


@every_printer
def test_the_simulator_runs_out_of_paper_as_a_printer_does(rig, language):
    labels = []
    device, _, printer = rig(language, device=SimulatedPrinter(LANGUAGES[language], labels.append))
    device.has_paper = False
    assert (printer.status(), printer.print(LABEL, "a")) == (PrinterStatus.PAPER_OUT, PrintResult.FAILED)
    device.has_paper, device.is_open = True, True
    assert printer.status() is PrinterStatus.HEAD_OPEN
    device.is_open = False
    assert printer.print(LABEL, "b") is PrintResult.PRINTED
    assert [label.tobytes() for label in labels] == [LABEL.tobytes()]


def test_an_ordinary_file_is_no_printer(tmp_path):
    (tmp_path / "lp0").touch()
    printer = PrinterDriver(partial(DeviceFileLink, str(tmp_path / "lp0")), LANGUAGES["zpl"], reports_status=False)
    assert printer.status() is PrinterStatus.OFFLINE


def test_png_folder(tmp_path):
    assert PngFolder(tmp_path).print(LABEL, "a") is PrintResult.PRINTED
    assert Image.open(tmp_path / "a.png").tobytes() == LABEL.tobytes()
    assert PngFolder(tmp_path / "gone").status() is PrinterStatus.OFFLINE
    assert PngFolder(tmp_path / "gone").print(LABEL, "a") is PrintResult.FAILED
