"""The checks of `doctor`, on mock devices."""

import errno
import json
import os
import termios
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
import serial

from kiosk.app import open_devices
from kiosk.errors import UserError
from kiosk.setup.device_checks import check_camera, check_printer, check_scale
from kiosk.setup.doctor import check_clock
from kiosk.setup.findings import Verdict, diagnose_open_error
from kiosk.storage.ledger import record_sale
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import Tspl
from testkit.mocks.scales import MockScale
from testkit.photos import scan
from testkit.products import BANANA, with_settings
from testkit.sales import make_sale
from testkit.shop import write_camera_video

pytestmark = pytest.mark.slow


@pytest.fixture
def plug_in_scale(tmp_path):
    """Give a function that puts a scale's `exchange` on a pseudo-terminal, and returns the cable."""
    with ExitStack() as stack:
        yield lambda exchange: stack.enter_context(closing(PtyCable(exchange, tmp_path / "ttyScale")))


def run_doctor(greengrocer, *options):
    """Return the findings by their check's name, and the names of those that failed."""
    done = greengrocer("doctor", "--json", *options)
    findings = {finding["check"]: finding for finding in map(json.loads, done.stdout.splitlines())}
    failures = {name for name, finding in findings.items() if not finding["ok"]}
    assert bool(done.returncode) == bool(failures)
    return findings, failures


def test_doctor_says_what_a_new_store_lacks(greengrocer, backbone):
    greengrocer.init_with_products(["4011,Bananas,1.99,kg"])
    findings, failures = run_doctor(greengrocer)
    assert failures == {"pin", "scale", "printer"}
    assert "greengrocer pin" in findings["pin"]["advice"]


def test_doctor_passes_a_store_that_can_sell_and_records_no_sale(greengrocer, make_store, plug_in_scale, backbone):
    printer = Tspl()
    scale_cable = plug_in_scale(MockScale("cas").exchange)
    with closing(TcpCable(printer.exchange)) as printer_cable:
        devices = with_settings(
            scale={"port": str(scale_cable.path), "protocol": "cas"},
            printer={"address": f"127.0.0.1:{printer_cable.port}", "language": "tspl"},
            camera=write_camera_video(greengrocer.folder / "camera.avi", "banana"),
        )
        store = make_store(edit=devices)
        set_pin(store, "1234")
        findings, failures = run_doctor(greengrocer, "--test-label", "--store", store.folder)
    assert failures == set()
    assert findings.keys() >= {"settings", "scale", "printer", "camera", "model", "database", "disk", "clock"}
    assert "ExecutionProvider" in findings["model"]["detail"]
    assert scan(printer.labels[0]).startswith("230000100200")
    assert greengrocer.json("sales", "report", "--store", store.folder)[0]["labels"] == 0


def test_doctor_finds_the_baud_rate(make_store, plug_in_scale):
    scale = MockScale("st-gs")
    cable = plug_in_scale(scale.exchange)

    def exchange_at_2400_baud(received):
        _iflag, _oflag, _cflag, _lflag, input_speed, *_ = termios.tcgetattr(cable.slave)
        return scale.exchange(received) if input_speed == termios.B2400 else b"\x80\xf8\x00"

    cable.exchange = exchange_at_2400_baud
    finding = check_scale(make_store(edit=with_settings(scale={"port": str(cable.path)})))
    assert "baud rate" in finding.detail
    assert "baud = 2400" in finding.advice


def test_doctor_names_a_busy_port(make_store, plug_in_scale):
    port = str(plug_in_scale(MockScale("st-gs").exchange).path)
    with serial.Serial(port, exclusive=True):
        finding = check_scale(make_store(edit=with_settings(scale={"port": port})))
    assert finding.detail == f"{port} is busy."
    assert "fuser" in finding.advice


def test_doctor_names_the_missing_group(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "group", lambda _: "dialout")  # root, who may run the tests, is never refused
    refusal = serial.SerialException(errno.EACCES, os.strerror(errno.EACCES))
    assert "sudo usermod -aG dialout" in diagnose_open_error(str(tmp_path), refusal).advice


@pytest.mark.parametrize(("language", "advice"), [("tspl", "new roll"), ("zpl", "printer.language")])
def test_doctor_explains_a_printer_without_paper_or_in_another_language(make_store, language, advice):
    printer = Tspl()
    printer.fault = "paper_out"
    with closing(TcpCable(printer.exchange)) as cable:
        store = make_store(edit=with_settings(printer={"address": f"127.0.0.1:{cable.port}", "language": language}))
        assert advice in check_printer(store, test_label=False).advice


def test_doctor_explains_a_printer_that_refuses_the_connection(make_store):
    cable = TcpCable(Tspl().exchange)
    cable.close()
    store = make_store(edit=with_settings(printer={"address": f"127.0.0.1:{cable.port}"}))
    assert "refuses the connection" in check_printer(store, test_label=False).detail


def test_doctor_explains_a_black_picture(make_store, tmp_path, monkeypatch):
    monkeypatch.setattr("hardware.cameras.camera.BLACK_TIMEOUT", 0.05)
    video = str(tmp_path / "night.avi")
    writer = cv2.VideoWriter(video, cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for _ in range(3):
        writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
    finding = check_camera(make_store(edit=with_settings(camera={"source": video, "platter": [0, 0, 1, 1]})))
    assert finding.detail == "The camera's picture is black."
    assert "Uncover the lens" in finding.advice


def test_doctor_notices_a_clock_that_went_back(store):
    record_sale(store, make_sale(BANANA), datetime.now(UTC) + timedelta(hours=1))
    with closing(Store(store.folder)) as reopened:
        finding = check_clock(reopened)
    assert finding.verdict is Verdict.FAILED
    assert "set-ntp" in finding.advice


def test_a_label_made_too_small_for_a_note_does_not_sell(make_store):
    small = with_settings(scale={"port": "a"}, printer={"png_folder": "b"}, label={"width_mm": 30, "height_mm": 25})
    store = make_store(products=[replace(BANANA, origin="Ecuador", note="May contain traces of peanuts")], edit=small)
    set_pin(store, "1234")
    with pytest.raises(UserError, match="4011: the note and origin are too long"):
        open_devices(store)
