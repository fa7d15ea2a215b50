import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardware.scales.confirmation import Confirmation
from hardware.scales.protocols import PROTOCOLS
from hardware.scales.reading import Display, Flag, Reading

KG = Display("kg", 3)


def weight(amount, unit="kg", stable=True, *flags):
    return Reading(Decimal(amount), unit, stable, frozenset(flags))


def status(stable, *flags):
    return Reading(None, None, stable, frozenset(flags))


def decode(protocol, data, chunk=None, display=None):
    parser, size = PROTOCOLS[protocol].parser(display), chunk or len(data)
    frames = [frame for start in range(0, len(data), size) for frame in parser.feed(data[start : start + size])]
    return [frame for frame in frames if frame]


def even_parity(data):
    return bytes(byte | (byte.bit_count() % 2) << 7 for byte in data)


CASES = [
    ("st-gs", b"ST,GS,+  1.236KG\r\n", weight("1.236")),
    ("st-gs", b"US,GS,+  1.236KG\r\n", weight("1.236", "kg", False, Flag.MOTION)),
    ("st-gs", b"ST,NT,-  0.120kg\r\n", weight("-0.120", "kg", True, Flag.NET)),
    ("st-gs", b"ST,+0000.500 kg\r\n", weight("0.500")),
    ("st-gs", b"07ST,GS,    2.50,lb\r\n", weight("2.50", "lb")),
    ("st-gs", b"ST,GS    31.4g  \r\n", weight("31.4", "g")),
    ("st-gs", b"ST,GS,,\xc4,000002.5 kg\r\n", weight("2.5")),
    ("st-gs", b"ST,GS,\n\x8d,000002.5 kg\r\n", weight("2.5")),
    ("st-gs", even_parity(b"ST,GS,+  0.808kg\r\n"), weight("0.808")),
    ("st-gs", b"OL,GS,+  1.500kg\r\n", status(None, Flag.OVER_CAPACITY)),
    ("st-gs", b"OL,-0001.500 kg\r\n", status(None, Flag.UNDER_ZERO)),
    ("st-gs", b"ST,TR,+  0.050kg\r\n", None),
    ("st-gs", b"ST,GS,+  1.2 36kg\r\n", None),
    ("st-gs", b"ST,GS,+     12PC\r\n", None),
    ("toledo8217", b"\x0201.236\r", weight("1.236")),
    ("toledo8217", b"\x0200.500N\r", weight("0.500", "kg", True, Flag.NET)),
    ("toledo8217", b"\x0203.15\r", weight("3.15", "lb")),
    ("toledo8217", even_parity(b"\x0207.777\r"), weight("7.777")),
    ("toledo8217", b"\x02?\x61\r", status(False, Flag.MOTION)),
    ("toledo8217", b"\x02?\x02\r", status(True, Flag.OVER_CAPACITY)),
    ("toledo8217", b"\x02?\r\r", status(False, Flag.MOTION, Flag.UNDER_ZERO, Flag.ZERO_RANGE_ERROR)),
    ("toledo8217", b"\x021.236\r", None),
    ("toledo8217", b"\x0201236\r", None),
]


@pytest.mark.parametrize("chunk", [None, 1, 7, 18])
@pytest.mark.parametrize(("protocol", "frame", "expected"), CASES)
def test_frames_read_the_same_however_they_are_cut(protocol, frame, expected, chunk):
    assert decode(protocol, frame * 2 + frame[:2], chunk) == ([expected] * 2 if expected else [])


@pytest.mark.parametrize("chunk", [None, 1])
def test_captured_and_published_frames(shared, chunk):
    document = json.loads((shared / "scale-frames.json").read_text())
    entries = [
        each
        for each in (document if isinstance(document, list) else document["frames"])
        if each["protocol"] in PROTOCOLS
    ]
    assert len(entries) > 30
    for entry in entries:
        found, expected = decode(entry["protocol"], bytes.fromhex(entry["hex"]), chunk), entry["expected"]
        if expected["result"] == "must be rejected":
            assert found == [], entry["id"]
            continue
        amount = expected["weight"] and Decimal(expected["weight"])
        flags = frozenset(map(Flag, expected["status"]))
        assert found == [Reading(amount, expected["unit"], expected["stable"], flags)], entry["id"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@given(noise=st.binary(max_size=300), grams=st.integers(0, 15_000))
def test_a_good_frame_is_found_after_any_noise(protocol, noise, grams):
    reading = weight(Decimal(grams).scaleb(-3))
    assert decode(protocol, noise + PROTOCOLS[protocol].encode(reading) * 2, 5)[-1] == reading


@pytest.mark.parametrize(
    ("display", "frame", "expected"),
    [
        (KG, b"\x0202.75\r", status(True, Flag.WRONG_FORMAT)),
        (KG, b"\x0201236\r", status(True, Flag.WRONG_FORMAT)),
        (Display("lb", 2), b"\x0201.236\r", status(True, Flag.WRONG_FORMAT)),
        (Display("kg", 3, omits_point=True), b"\x0201236\r", weight("1.236")),
        (Display("kg", 2), b"\x0212.36\r", weight("12.36")),
    ],
)
def test_frames_without_a_unit_must_agree_with_the_settings(display, frame, expected):
    assert decode("toledo8217", frame, display=display) == [expected]


def confirmed(readings, sends_weight_once=False):
    confirmation, found = Confirmation(KG, sends_weight_once), []
    for reading in readings:
        if reading is None:
            confirmation.interrupt()
        else:
            reading = confirmation.confirm(reading)
            found.append(str(reading.weight) if reading.stable else None)
    return found


def test_one_damaged_digit_is_never_stable():
    good, bad = weight("1.236"), weight("7.236")
    assert confirmed([good, good, bad, good, good]) == [None, "1.236", None, None, "1.236"]


def test_a_weight_sent_once_holds_only_over_an_unbroken_run():
    quiet, moving = status(True), status(False, Flag.MOTION)
    assert confirmed([weight("0.500"), quiet, quiet], True) == [None, "0.500", "0.500"]
    assert "0.500" not in confirmed([weight("0.500"), moving, quiet, quiet], True)
    assert "0.500" not in confirmed([weight("0.500"), None, quiet, quiet], True)


def test_centre_of_zero_is_a_weight_of_nothing():
    assert confirmed([status(True, Flag.AT_ZERO)] * 2, True) == [None, "0.000"]
