"""The printer driver, in every language and over every transport, on mock printers that fail."""

import socket
import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest
from PIL import Image

from hardware.link import DeviceFileLink, LineSettings, SerialLink, TcpLink
from hardware.printers import driver
from hardware.printers.driver import LANGUAGES, PngFolderPrinter, PrinterDriver
from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.simulators import SimulatedPrinter
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import MOCK_PRINTERS

LABEL = Image.fromarray((np.random.default_rng(0).random((40, 100)) > 0.5).repeat(4, axis=1))

every_printer = pytest.mark.parametrize("language", LANGUAGES)
every_transport = pytest.mark.parametrize("transport", ["tcp", "serial", "usb"])


@pytest.fixture
def connect_printer(monkeypatch, tmp_path):
    """Give a function that connects a driver to a mock printer, and returns the mock, its cable and the driver."""
    monkeypatch.setattr(driver, "REPLY_TIMEOUT", 0.3)

    def connect_printer(language, transport="tcp", device=None, **options):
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
        yield connect_printer


def assert_prints_only_the_next_label(device, printer):
    before = len(device.printed)
    assert printer.status() is PrinterStatus.READY
    assert printer.print(LABEL, "b") is PrintResult.PRINTED
    assert [label.tobytes() for label in device.labels[before:]] == [LABEL.tobytes()]


@every_printer
@every_transport
@pytest.mark.parametrize("fault", ["paper_out", "head_open"])
def test_a_job_that_meets_a_fault_fails_and_never_comes_out_later(connect_printer, language, transport, fault):
    device, _, printer = connect_printer(language, transport)
    device.fault_at_next_job = fault
    assert printer.print(LABEL, "a") is PrintResult.FAILED
    assert printer.status() == fault
    device.fault = None
    assert_prints_only_the_next_label(device, printer)
    assert len(device.printed) == 1


@every_printer
@every_transport
@pytest.mark.slow
def test_silence_after_a_job_is_unknown_and_then_not_ready(connect_printer, language, transport):
    device, _, printer = connect_printer(language, transport)
    device.fault_at_next_job = "silence"
    assert printer.print(LABEL, "a") is PrintResult.UNKNOWN
    assert printer.status() is PrinterStatus.OFFLINE
    device.silent = False
    assert_prints_only_the_next_label(device, printer)
    assert len(device.printed) == 2


@every_printer
def test_a_printer_that_is_silent_for_lack_of_paper_drops_its_job(connect_printer, language):
    device, _, printer = connect_printer(language)
    device.fault = "paper_out"
    device.silent = True
    assert printer.print(LABEL, "a") is PrintResult.UNKNOWN
    time.sleep(0.1)
    device.fault = None
    device.silent = False
    assert_prints_only_the_next_label(device, printer)
    assert len(device.printed) == 1


@every_printer
@every_transport
@pytest.mark.slow
def test_a_cable_cut_mid_label_leaves_nothing_in_the_printer(connect_printer, language, transport):
    device, cable, printer = connect_printer(language, transport)
    cable.cut_after = 500
    assert printer.print(LABEL, "a") in (PrintResult.FAILED, PrintResult.UNKNOWN)
    cable.close()
    assert printer.status() is PrinterStatus.OFFLINE
    cable.plug_in()
    assert_prints_only_the_next_label(device, printer)
    assert len(device.printed) == 1


@every_printer
@every_transport
def test_a_job_that_could_not_be_sent_failed(connect_printer, language, transport):
    _, cable, printer = connect_printer(language, transport)
    cable.close()
    assert printer.print(LABEL, "a") is PrintResult.FAILED


@every_printer
def test_a_printer_that_cannot_report_is_never_asked(connect_printer, language):
    device, _, printer = connect_printer(language, reports_status=False)
    device.silent = True
    assert printer.status() is PrinterStatus.READY
    assert printer.print(LABEL, "a") is PrintResult.SENT
    time.sleep(0.1)
    assert len(device.printed) == 1


@pytest.mark.parametrize(("baud", "result"), [(19_200, PrintResult.PRINTED), (2_000_000, PrintResult.UNKNOWN)])
def test_the_timeout_grows_with_the_time_that_a_job_takes_on_the_line(connect_printer, baud, result):
    device, cable, printer = connect_printer("zpl", baud=baud)

    def exchange_slowly(received):
        time.sleep(len(received) / 5000)
        return device.exchange(received)

    cable.exchange = exchange_slowly
    assert printer.print(LABEL, "a") is result


def test_a_printer_that_takes_no_data_times_out(monkeypatch):
    monkeypatch.setattr(driver, "REPLY_TIMEOUT", 0.2)
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        printer = PrinterDriver(partial(TcpLink, *listener.getsockname()), LANGUAGES["zpl"], baud=10**9)
        assert printer.print(Image.new("1", (8000, 8000)), "a") is PrintResult.FAILED


@every_printer
def test_the_simulator_runs_out_of_paper_as_a_printer_does(connect_printer, language):
    labels = []
    device, _, printer = connect_printer(language, device=SimulatedPrinter(LANGUAGES[language], labels.append))
    device.has_paper = False
    assert printer.status() is PrinterStatus.PAPER_OUT
    assert printer.print(LABEL, "a") is PrintResult.FAILED
    device.has_paper = True
    device.is_open = True
    assert printer.status() is PrinterStatus.HEAD_OPEN
    device.is_open = False
    assert printer.print(LABEL, "b") is PrintResult.PRINTED
    assert [label.tobytes() for label in labels] == [LABEL.tobytes()]


def test_an_ordinary_file_is_no_printer(tmp_path):
    (tmp_path / "lp0").touch()
    printer = PrinterDriver(partial(DeviceFileLink, str(tmp_path / "lp0")), LANGUAGES["zpl"], reports_status=False)
    assert printer.status() is PrinterStatus.OFFLINE


def test_a_png_folder_saves_the_label(tmp_path):
    assert PngFolderPrinter(tmp_path).print(LABEL, "a") is PrintResult.PRINTED
    assert Image.open(tmp_path / "a.png").tobytes() == LABEL.tobytes()


def test_a_missing_png_folder_is_offline(tmp_path):
    assert PngFolderPrinter(tmp_path / "gone").status() is PrinterStatus.OFFLINE
    assert PngFolderPrinter(tmp_path / "gone").print(LABEL, "a") is PrintResult.FAILED
