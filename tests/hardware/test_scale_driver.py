import queue
import threading
import time
from contextlib import ExitStack
from decimal import Decimal

import pytest

from hardware.link import LineSettings
from hardware.scales.detection import detect_scale
from hardware.scales.driver import PROTOCOLS, ScaleDriver
from hardware.scales.protocol import ScaleCommand
from hardware.scales.reading import DisplayFormat, Flag, Reading
from hardware.scales.simulator import SimulatedScale
from testkit.mocks.cables import PtyCable
from testkit.mocks.scales import MockScale

pytestmark = pytest.mark.slow


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def wire(stack, tmp_path):
    def wire(name, exchange):
        cable = PtyCable(exchange, tmp_path / "ttyScale")
        stack.callback(cable.close)
        return cable, ScaleDriver(str(cable.path), PROTOCOLS[name].line, PROTOCOLS[name], DisplayFormat("kg", 3))

    return wire


def drive(stack, driver):
    heard, stop = queue.SimpleQueue(), threading.Event()
    thread = threading.Thread(target=driver.run, args=(heard.put, heard.put, stop))
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop.set)

    def until(wanted):
        deadline = time.monotonic() + 10
        while not wanted(found := heard.get(timeout=10)):
            assert time.monotonic() < deadline
        return found

    return until


def steady(kilograms):
    return lambda found: isinstance(found, Reading) and found.stable and found.weight == Decimal(kilograms)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_settles_is_unplugged_and_comes_back(stack, wire, name):
    scale = SimulatedScale(PROTOCOLS[name], settling=0.5)
    cable, driver = wire(name, scale.exchange)
    until = drive(stack, driver)
    until(steady("0"))
    scale.load(1236)
    until(lambda found: not found.stable)
    until(steady("1.236"))
    cable.close()
    until(lambda found: "ttyScale" in str(found))
    cable.plug_in()
    assert until(steady("1.236")).unit == "kg"


@pytest.mark.parametrize("name", [name for name in PROTOCOLS if ScaleCommand.ZERO in PROTOCOLS[name].commands])
def test_zero_and_tare(wire, name, monkeypatch):
    monkeypatch.setattr("hardware.scales.driver.COMMAND_DELAY", 0)
    scale = SimulatedScale(PROTOCOLS[name], settling=0.001)
    _, driver = wire(name, scale.exchange)
    scale.load(6)
    assert driver.zero().weight == 0
    scale.load(126)
    assert driver.tare().weight == 0
    if ScaleCommand.CLEAR_TARE in driver.protocol.commands:
        cleared = driver.clear_tare()
        assert (cleared.weight, Flag.NET in cleared.flags) == (Decimal("0.120"), False)


def test_a_refused_or_missing_command_is_not_taken_for_done(wire, monkeypatch):
    monkeypatch.setattr("hardware.scales.driver.COMMAND_TIMEOUT", 1)
    scale = SimulatedScale(PROTOCOLS["nci"], settling=0.001)
    _, driver = wire("nci", scale.exchange)
    scale.load(2000)
    with pytest.raises(ValueError, match="refused"):
        driver.zero()
    with pytest.raises(ValueError, match="no such command"):
        driver.clear_tare()


def test_what_waited_in_the_port_is_not_the_weight(stack, wire):
    scale = MockScale("st-gs")
    scale.kilograms = "0.500"
    _, driver = wire("st-gs", scale.exchange)
    time.sleep(0.2)
    scale.kilograms = "1.236"
    time.sleep(0.05)
    assert drive(stack, driver)(lambda found: found.stable).weight == Decimal("1.236")


def test_other_lines_between_the_weights_do_no_harm_and_a_wrong_unit_is_explained(stack, wire):
    _, driver = wire("st-gs", lambda _: b"ST,TR,+  0.000lb\r\nST,GS,+   1.25lb\r\n")
    assert "weighs in lb" in driver.describe_mismatch(drive(stack, driver)(lambda found: found.stable))


def test_rubbish_is_told_from_silence(stack, wire):
    _, driver = wire("st-gs", lambda _: b"\xf8\x00\x86")
    assert drive(stack, driver)(bool).startswith("bytes come, but no st-gs reading")


@pytest.mark.parametrize(
    ("name", "parity", "framing"),
    [*((name, None, "8N1") for name in PROTOCOLS), ("toledo8217", "even", "7E1"), ("st-gs", "odd", "7O1")],
)
def test_detect(wire, name, parity, framing):
    scale = MockScale(name, parity)
    scale.kilograms = "1.236"
    found = detect_scale(wire(name, scale.exchange)[1].port)
    assert (found.protocol.name, found.line, found.reading.weight) == (
        name,
        LineSettings(9600, framing),
        Decimal("1.236"),
    )


def test_detect_finds_a_scale_that_sends_bare_digits(wire):
    found = detect_scale(wire("toledo8217", lambda received: b"01234\r" * (received == b"W"))[1].port)
    assert (found.display, found.reading.weight) == (DisplayFormat("kg", 3, omits_point=True), Decimal("1.234"))
