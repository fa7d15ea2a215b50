"""Frames that real scales sent, as their owners published them. Each names its scale and its source."""

from decimal import Decimal

import pytest

from hardware.scales.driver import PROTOCOLS
from hardware.scales.protocol import FrameParser
from hardware.scales.reading import Flag, Reading, status_only

CAPTURES = [
    # An NCI 6720-30, in the README of github.com/ye/scale-bridge.
    ("nci", b"\n001.34LB\r\nS00\r\x03", Reading(Decimal("1.34"), "lb", stable=True)),
    ("nci", b"\n000.00LB\r\nS20\r\x03", Reading(Decimal("0.00"), "lb", stable=True, flags={Flag.AT_ZERO})),
    ("nci", b"\nS00\r\x03", status_only(stable=True)),
    ("nci", b"\n?\r\x03", status_only(Flag.BAD_COMMAND)),  # its reply to the tare command
    # A Mertech M-ER 328AC, in test/scale.test.mjs of a shop's point-of-sale project. The ACK still stands in front.
    ("cas", b"\x06\x01\x02S 00.488kge\x03\x04", Reading(Decimal("0.488"), "kg", stable=True)),
    # T-Scale logs, in the device notes of NLib.Serial.
    ("st-gs", b"ST,GS,   245.6 g\r\n", Reading(Decimal("245.6"), "g", stable=True)),
    ("st-gs", b"US,GS,    92.6 g\r\n", Reading(Decimal("92.6"), "g", stable=False, flags={Flag.MOTION})),
    # A DIGI DS-781, in tests/hil/dumps/ds781 (P06 and N02) of github.com/for-digi/pydigi.
    (
        "digi",
        b"@B\r000.320\r400.000\rU683.33\rT0218.67\r\n",
        Reading(
            Decimal("0.320"), "kg", stable=True, tare=Decimal(0), unit_price=Decimal("683.33"), total=Decimal("218.67")
        ),
    ),
    (
        "digi",
        b"BG\r0-0.076\r400.076\rU683.33\rT0000.00\r\n",
        Reading(
            Decimal("-0.076"),
            "kg",
            stable=True,
            flags={Flag.AT_ZERO, Flag.NET, Flag.UNDER_ZERO},  # the zero flag is about the gross weight
            tare=Decimal("0.076"),
            unit_price=Decimal("683.33"),
            total=Decimal(0),
        ),
    ),
]


@pytest.mark.parametrize(("protocol", "capture", "expected"), CAPTURES)
def test_a_capture_is_read_whole(protocol, capture, expected):
    parser = FrameParser(PROTOCOLS[protocol])
    assert parser.feed(capture) + parser.feed(b"") == [expected]


@pytest.mark.parametrize(("protocol", "capture", "expected"), CAPTURES)
def test_a_capture_is_read_byte_by_byte(protocol, capture, expected):
    parser = FrameParser(PROTOCOLS[protocol])
    frames = []
    for byte in capture:
        frames += parser.feed(bytes([byte]))
    assert frames + parser.feed(b"") == [expected]
