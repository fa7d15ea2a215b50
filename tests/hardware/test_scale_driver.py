"""The scale driver and the detection, over pseudo-terminals."""

import queue
import threading
import time
from contextlib import ExitStack
from decimal import Decimal

import pytest

from hardware.link import LineSettings
from hardware.scales.detection import detect_scale
from hardware.scales.driver import PROTOCOLS, ScaleDriver, UnitMismatch
from hardware.scales.protocol import ScaleCommand
from hardware.scales.reading import DisplayFormat, Flag, Reading
from hardware.simulators import SimulatedScale
from testkit.mocks.cables import PtyCable
from testkit.mocks.scales import MockScale

pytestmark = pytest.mark.slow


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect_scale(stack, tmp_path):
    """Give a function that plugs in a scale's `exchange`, and returns the cable and a driver for it."""

    def connect(name, exchange):
        cable = PtyCable(exchange, tmp_path / "ttyScale")
        stack.callback(cable.close)
        protocol = PROTOCOLS[name]
        return cable, ScaleDriver(str(cable.path), protocol.line, protocol, DisplayFormat("kg", 3))

    return connect


def start_driver(stack, driver):
    """Run a driver on a thread. Return a function that waits for a reading, or a failure's text, by a condition."""
    events = queue.SimpleQueue()
    stop = threading.Event()
    thread = threading.Thread(target=driver.run, args=(events.put, events.put, stop))
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop.set)

    def wait_for(condition):
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            event = events.get(timeout=10)
            if condition(event):
                return event
        pytest.fail("the driver reported no such event")

    return wait_for


def is_stable_at(kilograms):
    return lambda event: isinstance(event, Reading) and event.stable and event.weight == Decimal(kilograms)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_scale_settles_is_unplugged_and_comes_back(stack, connect_scale, name):
    scale = SimulatedScale(PROTOCOLS[name], settling=0.5)
    cable, driver = connect_scale(name, scale.exchange)
    wait_for = start_driver(stack, driver)
    wait_for(is_stable_at("0"))
    scale.load(1236)
    wait_for(lambda event: not event.stable)
    wait_for(is_stable_at("1.236"))
    cable.close()
    wait_for(lambda event: "ttyScale" in str(event))
    cable.plug_in()
    assert wait_for(is_stable_at("1.236")).unit == "kg"


@pytest.mark.parametrize("name", [name for name in PROTOCOLS if ScaleCommand.ZERO in PROTOCOLS[name].commands])
def test_a_scale_is_zeroed_and_tared(connect_scale, name, monkeypatch):
    monkeypatch.setattr("hardware.scales.driver.COMMAND_DELAY", 0)
    scale = SimulatedScale(PROTOCOLS[name], settling=0.001)
    _, driver = connect_scale(name, scale.exchange)
    scale.load(6)
    assert driver.zero().weight == 0
    scale.load(126)
    assert driver.tare().weight == 0
    if ScaleCommand.CLEAR_TARE in driver.protocol.commands:
        cleared = driver.clear_tare()
        assert cleared.weight == Decimal("0.120")
        assert Flag.NET not in cleared.flags


def test_a_refused_or_missing_command_raises(connect_scale, monkeypatch):
    monkeypatch.setattr("hardware.scales.driver.COMMAND_TIMEOUT", 1)
    scale = SimulatedScale(PROTOCOLS["nci"], settling=0.001)
    _, driver = connect_scale("nci", scale.exchange)
    scale.load(2000)
    with pytest.raises(ValueError, match="refused"):
        driver.zero()
    with pytest.raises(ValueError, match="no such command"):
        driver.clear_tare()


def test_what_waited_in_the_port_is_not_the_weight(stack, connect_scale):
    scale = MockScale("st-gs")
    scale.kilograms = "0.500"
    _, driver = connect_scale("st-gs", scale.exchange)
    time.sleep(0.2)
    scale.kilograms = "1.236"
    time.sleep(0.05)
    wait_for = start_driver(stack, driver)
    assert wait_for(lambda event: event.stable).weight == Decimal("1.236")


def test_other_lines_between_the_weights_do_no_harm_and_a_wrong_unit_is_explained(stack, connect_scale):
    _, driver = connect_scale("st-gs", lambda _: b"ST,TR,+  0.000lb\r\nST,GS,+   1.25lb\r\n")
    wait_for = start_driver(stack, driver)
    reading = wait_for(lambda event: event.stable)
    assert driver.find_mismatch(reading) is UnitMismatch.SYSTEM
    assert "weighs in lb" in driver.describe_mismatch(reading)


def test_garbage_is_told_from_silence(stack, connect_scale):
    _, driver = connect_scale("st-gs", lambda _: b"\xf8\x00\x86")
    wait_for = start_driver(stack, driver)
    assert wait_for(bool).startswith("bytes come, but no st-gs reading")


@pytest.mark.parametrize(
    ("name", "parity", "framing"),
    [*((name, None, "8N1") for name in PROTOCOLS), ("toledo8217", "even", "7E1"), ("st-gs", "odd", "7O1")],
)
def test_detection_finds_the_protocol_and_the_framing(connect_scale, name, parity, framing):
    scale = MockScale(name, parity)
    scale.kilograms = "1.236"
    _, driver = connect_scale(name, scale.exchange)
    detected = detect_scale(driver.port)
    assert detected.protocol.name == name
    assert detected.line == LineSettings(9600, framing)
    assert detected.reading.weight == Decimal("1.236")


def test_detection_finds_a_scale_that_sends_bare_digits(connect_scale):
    _, driver = connect_scale("toledo8217", lambda received: b"01234\r" if received == b"W" else b"")
    detected = detect_scale(driver.port)
    assert detected.display == DisplayFormat("kg", 3, omits_point=True)
    assert detected.reading.weight == Decimal("1.234")
