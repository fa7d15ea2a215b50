"""`scale` and `doctor`, on mock devices."""

import errno
import json
import os
import termios
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import serial

from hardware.scales.driver import PROTOCOLS
from hardware.scales.simulator import SimulatedScale
from kiosk.app import open_devices
from kiosk.errors import UserError
from kiosk.setup import device_checks, doctor
from kiosk.setup.device_checks import check_printer
from kiosk.setup.findings import diagnose_open_error
from kiosk.storage.ledger.entries import record_sale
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
def plug(tmp_path):
    with ExitStack() as stack:
        yield lambda exchange: stack.enter_context(closing(PtyCable(exchange, tmp_path / "ttyScale")))


def configure(greengrocer, **sections):
    file = greengrocer.store / "settings.toml"
    file.write_text(with_settings(**sections)(file.read_text()))


def test_detect_watch_and_decode_need_no_store(greengrocer, plug):
    scale = MockScale("nci", parity="even")
    scale.kilograms = "1.236"
    port = plug(scale.exchange).path
    (found,) = greengrocer.json("scale", "detect", port)
    assert (found["protocol"], found["baud"], found["framing"], found["weight"]) == ("nci", 9600, "7E1", "1.236")

    watched = greengrocer.json(
        "scale", "watch", "--port", port, "--protocol", "nci", "--seconds", 2, "--record", "a.bin"
    )
    assert [(each["weight"], each["unit"], each["stable"]) for each in watched[:2]] == [
        ("1.236", "kg", False),
        ("1.236", "kg", True),
    ]
    assert greengrocer.json("scale", "decode", "--protocol", "nci", "a.bin")[1:] == watched[1:]
    assert "exists" in greengrocer.refusal("scale", "watch", "--port", port, "--record", "a.bin")
    assert "There is no nowhere" in greengrocer.refusal("scale", "detect", "nowhere")


def test_decode_reads_standard_input(greengrocer):
    typed = "\x0202.75\r\x02?A\r"
    frames = greengrocer.json("scale", "decode", "--protocol", "toledo8217", "--unit", "lb", typed=typed)
    assert [(each["weight"], each["unit"], each["stable"]) for each in frames] == [
        ("2.75", "lb", True),
        (None, None, False),
    ]


def test_tare_and_zero(greengrocer, plug):
    scale = SimulatedScale(PROTOCOLS["mt-sics"], settling=0.01)
    greengrocer.json("init")
    configure(greengrocer, scale={"port": str(plug(scale.exchange).path), "protocol": "mt-sics"})
    scale.load(120)
    assert greengrocer.json("scale", "tare")[0]["weight"] == "0.000"
    assert greengrocer.json("scale", "tare", "--clear")[0]["weight"] == "0.120"
    assert greengrocer.json("scale", "zero")[0]["weight"] == "0.000"


def test_doctor_leads_from_a_new_store_to_one_that_can_sell(greengrocer, plug, tmp_path, backbone):
    def findings(*options):
        done = greengrocer("doctor", "--json", *options)
        found = {each["check"]: each for each in map(json.loads, done.stdout.splitlines())}
        failures = {name: each["advice"] for name, each in found.items() if not each["ok"]}
        assert bool(done.returncode) == bool(failures)
        return found, failures

    greengrocer.init_with_products(["4011,Bananas,1.99,kg"])
    failures = findings()[1]
    assert failures.keys() == {"pin", "scale", "printer"}
    assert "greengrocer pin" in failures["pin"]

    printer = Tspl()
    with closing(TcpCable(printer.exchange)) as cable:
        greengrocer.json("pin", typed="1234\n")
        configure(
            greengrocer,
            scale={"port": str(plug(MockScale("cas").exchange).path), "protocol": "cas"},
            printer={"address": f"127.0.0.1:{cable.port}", "language": "tspl"},
            camera=write_camera_video(tmp_path / "camera.avi", "banana"),
        )
        found, failures = findings("--test-label")
    assert failures == {}
    assert found.keys() >= {"settings", "scale", "printer", "camera", "model", "database", "disk", "clock"}
    assert "ExecutionProvider" in found["model"]["detail"]
    assert scan(printer.labels[0])[:12] == "230000100200"
    assert greengrocer.json("sales", "report")[0]["labels"] == 0


def test_doctor_finds_the_baud_rate(make_store, plug):
    def at_2400_only(received):
        right = termios.tcgetattr(cable.slave)[4] == termios.B2400
        return scale.exchange(received) if right else b"\x80\xf8\x00"

    scale, cable = MockScale("st-gs"), plug(lambda _: b"")
    cable.exchange = at_2400_only
    finding = device_checks.check_scale(make_store(edit=with_settings(scale={"port": str(cable.path)})))
    assert "baud rate" in finding.detail
    assert "baud = 2400" in finding.advice


def test_doctor_names_a_busy_port(make_store, plug):
    port = str(plug(MockScale("st-gs").exchange).path)
    with serial.Serial(port, exclusive=True):
        finding = device_checks.check_scale(make_store(edit=with_settings(scale={"port": port})))
    assert (finding.detail, "fuser" in finding.advice) == (f"{port} is busy.", True)


def test_doctor_names_the_missing_group(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "group", lambda _: "dialout")  # root, who may run the tests, is never refused
    refusal = serial.SerialException(errno.EACCES, os.strerror(errno.EACCES))
    assert "sudo usermod -aG dialout" in diagnose_open_error(str(tmp_path), refusal).advice


@pytest.mark.parametrize(("trouble", "advice"), [("paper_out", "new roll"), ("language", "printer.language")])
def test_doctor_explains_a_printer(make_store, trouble, advice):
    printer = Tspl()
    printer.fault = "paper_out"
    with closing(TcpCable(printer.exchange)) as cable:
        chosen = {"address": f"127.0.0.1:{cable.port}", "language": "zpl" if trouble == "language" else "tspl"}
        store = make_store(edit=with_settings(printer=chosen))
        assert advice in check_printer(store, test_label=False).advice
    assert "refuses the connection" in check_printer(store, test_label=False).detail


def test_doctor_notices_a_clock_that_went_back(store):
    record_sale(store, make_sale(BANANA), datetime.now(UTC) + timedelta(hours=1))
    with closing(Store(store.folder)) as reopened:
        finding = doctor.check_clock(reopened)
    assert (finding.verdict, "set-ntp" in finding.advice) == ("failed", True)


def test_a_label_made_too_small_for_a_note_does_not_sell(make_store):
    small = with_settings(scale={"port": "a"}, printer={"png_folder": "b"}, label={"width_mm": 30, "height_mm": 25})
    store = make_store(products=[replace(BANANA, origin="Ecuador", note="May contain traces of peanuts")], edit=small)
    set_pin(store, "1234")
    with pytest.raises(UserError, match="4011: the note and origin are too long"):
        open_devices(store)
