import queue
import threading
import time
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import partial
from itertools import pairwise

import pytest

from hardware.link import SerialLink
from hardware.loopback import Loopback
from hardware.scales.driver import ScaleDriver
from hardware.scales.protocols import PROTOCOLS
from hardware.scales.reading import Display, Reading
from hardware.scales.simulator import SimulatedScale


@contextmanager
def driving(url, protocol):
    driver = ScaleDriver(partial(SerialLink, url, protocol.line), protocol, Display("kg", 3))
    heard, stop = queue.SimpleQueue(), threading.Event()
    thread = threading.Thread(target=driver.run, args=(heard.put, heard.put, stop))
    thread.start()

    def until(wanted):
        deadline = time.monotonic() + 10
        while not wanted(found := heard.get(timeout=10)):
            assert time.monotonic() < deadline
        return found

    try:
        yield driver, until
    finally:
        stop.set()
        thread.join()


def steady(kilograms):
    return lambda found: found == Reading(Decimal(kilograms), "kg", True)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_settles_goes_silent_and_comes_back(protocol):
    with closing(SimulatedScale(protocol, settling=0.5)) as scale, driving(scale.url, protocol) as (_, until):
        until(steady("0"))
        scale.load(1236)
        until(lambda found: "motion" in found.flags)
        until(steady("1.236"))
        scale.cable.plugged_in = False
        assert "no " + protocol.name in until(lambda found: isinstance(found, str))
        scale.cable.plugged_in = True
        until(steady("1.236"))


def test_zeroes_residue():
    protocol = PROTOCOLS["toledo8217"]
    with closing(SimulatedScale(protocol, settling=0.01)) as scale, driving(scale.url, protocol) as (driver, until):
        scale.load(6)
        until(steady("0.006"))
        driver.zero()
        assert until(steady("0")).stable


def test_polls_no_faster_than_the_protocol_allows():
    asked = []

    def answer(received):
        asked.extend(time.monotonic() for _ in received)
        return b"\x0200.000\r" * len(received)

    with (
        closing(Loopback(answer)) as cable,
        driving(f"socket://{cable.host}:{cable.port}", PROTOCOLS["toledo8217"]) as (_, until),
    ):
        until(lambda _: len(asked) > 5)
    gaps = [later - earlier for earlier, later in pairwise(asked)]
    assert sum(gaps) / len(gaps) > 0.18


def test_other_lines_between_the_weights_do_no_harm_and_a_wrong_unit_is_explained():
    with (
        closing(Loopback(lambda _: b"ST,TR,+  0.000lb\r\nST,GS,+   1.25lb\r\n")) as cable,
        driving(f"socket://{cable.host}:{cable.port}", PROTOCOLS["st-gs"]) as (driver, until),
    ):
        assert "weighs in lb" in driver.disagreement(until(lambda found: found.stable))


def test_a_missing_port_is_named(tmp_path):
    with driving(str(tmp_path / "ttyNone"), PROTOCOLS["st-gs"]) as (_, until):
        assert "ttyNone" in until(lambda found: isinstance(found, str))
