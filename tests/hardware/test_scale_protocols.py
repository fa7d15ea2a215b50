"""The conformance suite: every protocol's parser meets the same tests."""

import json
import random
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardware.scales.driver import PROTOCOLS
from hardware.scales.protocol import MAX_FRAME_BYTES, FrameParser
from hardware.scales.reading import Ack, DisplayFormat, Flag, Reading, status_only
from testkit.mocks.scales import cas_frame, with_parity

KG = DisplayFormat("kg", 3)
MOTION, NET, AT_ZERO, OVER, UNDER, ZERO_ERROR, BUSY, FAULT, BAD_COMMAND, WRONG_FORMAT = Flag

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def weight(amount, unit="kg", stable=True, *flags, **more):
    return Reading(Decimal(amount), unit, stable, frozenset(flags), **{key: Decimal(more[key]) for key in more})


def decode(protocol, *chunks, display=None):
    parser = FrameParser(PROTOCOLS[protocol], display)
    return [frame for chunk in (*chunks, b"") for frame in parser.feed(chunk) if frame]


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


DC2_REPLY = b"\x01%s\x04" % b"".join(cas_frame(body)[1:-1] for body in (b"    6.58", b"S  1.236kg", b"    5.32"))
CASES = {
    "st-gs": [
        (b"ST,GS,+  1.236KG\r\n", weight("1.236")),
        (b"US,GS,+  1.236KG\r\n", weight("1.236", "kg", False, MOTION)),
        (b"ST,NT,-  0.120kg\r\n", weight("-0.120", "kg", True, NET)),
        (b"ST,+0000.500 kg\r\n", weight("0.500")),
        (b"07ST,GS,    2.50,lb\r\n", weight("2.50", "lb")),
        (b"ST,GS    31.4g  \r\n", weight("31.4", "g")),
        (b"ST,GS,,\xc4,000002.5 kg\r\n", weight("2.5")),
        (b"ST,GS,\r\x8a,000002.5 kg\r\n", weight("2.5")),
        (b"OL,GS,+  1.500kg\r\n", status_only(OVER)),
        (b"OL,-0001.500 kg\r\n", status_only(UNDER)),
        (b"UL,GS,     0.0,kg\r\n", status_only(UNDER)),
        (b"\x06\r\n", Ack()),
        (b"ST,TR,+  0.050kg\r\n", None),
        (b"ST,GS,+  1.2 36kg\r\n", None),
        (b"ST,GS,+     12PC\r\n", None),
        (b"ST,+000.234 kg\r\n", None),
        (b"QT,+00000012 PC\r\n", None),
        (b"ST,+00012.50  %\r\n", None),
        (b"US,GS,+  1.ST,GS,+  1.236kg\r\n", None),
    ],
    "toledo8217": [
        (b"\x0201.236\r", weight("1.236")),
        (b"\x0200.500N\r", weight("0.500", "kg", True, NET)),
        (b"\x0203.15\r", weight("3.15", "lb")),
        (b"\x02012.40\r", weight("12.40", "lb")),
        (b"\x02?\x61\r", status_only(MOTION, stable=False)),
        (b"\x02?\x00\r", status_only(stable=True)),
        (b"\x02?\x02\r", status_only(OVER, stable=True)),
        (b"\x02?\r\r", status_only(MOTION, UNDER, ZERO_ERROR, stable=False)),
        (b"\x02?\x50\r", status_only(AT_ZERO, stable=True)),
        (b"\x02E\r", Ack()),
        (b"\x021.236\r", None),
        (b"\x0201236\r", None),
    ],
    "nci": [
        (b"\n012.05LB\r\nS00\r\x03", weight("12.05", "lb")),
        (b"\n00.320KG\r\nS0pt7\r\x03", weight("0.320", "kg", True, NET)),
        (b"\n2LB 08.0OZ\r\nS00\r\x03", weight("2.5", "lb")),
        (b"\n  1.236kg\r\n10\r\x03", weight("1.236", "kg", False, MOTION)),
        (b"\n- 0.040kg\r\n01\r\x03", weight("-0.040", "kg", True, UNDER)),
        (b"\n-01.25lb\r00\x03", weight("-1.25", "lb")),
        (b"\nS10\r\x03", status_only(MOTION, stable=False)),
        (b"\nS01\r\x03", status_only(UNDER, stable=True)),
        (b"\n01.000KG\r\nS08\r\x03", status_only(FAULT, stable=True)),
        (b"\n01.000KG\r\nS0p8\r\x03", status_only(ZERO_ERROR, stable=True)),
        (b"\n--------kg\r\n00\r\x03", status_only(ZERO_ERROR, stable=True)),
        (b"\n01.000KG\r\nS0p\r\x03", None),
        (b"\n1.234KG\r\nS00\r\x03", None),
        (b"\n1LB 25.5OZ\r\nS00\r\x03", None),
        (b"\n01000KG\r\nS00\r\x03", None),
    ],
    "mt-sics": [
        (b"S S      1.236 kg\r\n", weight("1.236")),
        (b"S S     500.00 g\r\n", weight("500.00", "g")),
        (b"S D       2.75 lb\r\n", weight("2.75", "lb", False, MOTION)),
        (b"S -\r\n", status_only(UNDER)),
        (b"EL\r\n", status_only(BAD_COMMAND)),
        (b"Z A\r\n", Ack(Decimal(0))),
        (b"Z +\r\n", Ack()),
        (b"T S      0.120 kg\r\n", Ack(Decimal("0.120"))),
        (b"S S         12 pcs\r\n", None),
        (b"SI S 1.236 kg\r\n", None),
    ],
    "cas": [
        (cas_frame(b"S  1.236KG"), weight("1.236")),
        (cas_frame(b"S 002.75lb"), weight("2.75", "lb")),
        (cas_frame(b"S 1.236kg"), weight("1.236")),
        (cas_frame(b"S 00.500kg", b"\x20"), weight("0.500", "kg", True, NET)),
        (cas_frame(b"S 00.000kg", b"\x10"), weight("0.000", "kg", True, AT_ZERO)),
        (cas_frame(b"S 15.050kg", b"\x40"), status_only(OVER, stable=True)),
        (cas_frame(b"F 15.050kg"), status_only(OVER)),
        (b"\x15" + cas_frame(b"U 00.750kg"), weight("0.750", "kg", False, MOTION)),
        (DC2_REPLY, weight("1.236")),
        (cas_frame(b"S 01.500TJ"), None),
        (cas_frame(b"S 01.500TL"), None),
    ],
    "digi": [
        (b"@B\r001.236\r\n", weight("1.236")),
        (b"@B\r0 1.236\rT0006.58\r\n", weight("1.236", total="6.58")),
        (b"AB\r001.236\r400.000\rx\n", weight("1.236", tare="0")),
        (b"PB\r0002.75\r\n", weight("2.75", "lb")),
        (b"BB\r000.500\r400.123\r\n", weight("0.500", "kg", True, NET, tare="0.123")),
        (b"@P\r0    UF\r\n", status_only(UNDER, stable=False)),
        (b"@B\r400.123\r\n", None),
    ],
    "dahua": [
        (b"12360\n\r", weight("12.360", "kg", None)),
        (b"  500  2.00  1.00\n\r", weight("0.500", "kg", None)),
        (b"1 236\n\r", None),
        (b"121236\n\r", None),
    ],
}
every_case = pytest.mark.parametrize(
    ("protocol", "frame", "expected"), [(name, *case) for name, cases in CASES.items() for case in cases]
)


@every_case
def test_frames_read_the_same_however_they_are_cut(protocol, frame, expected):
    for size in 1, 7, 18, 1000:
        assert decode(protocol, *cut(frame * 2 + frame[:2], size)) == ([expected] * 2 if expected else [])


@pytest.mark.parametrize("odd", [False, True])
@every_protocol
def test_a_seven_bit_scale_on_an_eight_bit_port_has_its_parity_checked(protocol, odd):
    frame = with_parity(PROTOCOLS[protocol].encode(weight("7.808")), odd)
    assert [each.weight for each in decode(protocol, frame)] == [Decimal("7.808")]
    assert decode(protocol, frame.replace(with_parity(b"7", odd), bytes([with_parity(b"7", odd)[0] ^ 1]))) == []


def test_captured_and_published_frames(shared):
    entries = json.loads((shared / "scale-frames.json").read_text())
    assert len(entries) >= 90
    for entry in entries:
        data, expected = bytes.fromhex(entry["hex"]), entry["expected"]
        for chunks in [data], cut(data, 1), map(bytes.fromhex, entry.get("chunks", [entry["hex"]])):
            found = decode(entry["protocol"], *chunks)
            if expected["result"] in ("must be rejected", "incomplete"):
                assert found == [], entry["id"]
                continue
            (frame,) = found
            assert isinstance(frame, Ack) == (expected["result"] == "ack"), entry["id"]
            if isinstance(frame, Reading):
                assert (frame.unit, frame.stable) == (expected["unit"], expected["stable"]), entry["id"]
                assert frame.flags == set(expected["status"]), entry["id"]
                for key in expected.keys() & {"weight", "tare", "unit_price", "total"}:
                    assert str(getattr(frame, key)) == str(expected[key]), entry["id"]


@every_protocol
@settings(derandomize=True)
@given(noise=st.binary(max_size=300), grams=st.integers(0, 15_000), size=st.integers(1, 40))
def test_a_good_frame_is_found_after_any_noise(protocol, noise, grams, size):
    sent = weight(Decimal(grams).scaleb(-3))
    found = decode(protocol, *cut(noise + PROTOCOLS[protocol].encode(sent) * 2, size))[-1]
    assert (found.weight, found.unit) == (sent.weight, "kg")


@every_protocol
def test_fuzzed_streams_neither_crash_nor_grow_nor_blind_a_parser(protocol):
    chance, good = random.Random(protocol), PROTOCOLS[protocol].encode(weight("1.236"))
    frames = [frame for frame, _ in CASES[protocol.removesuffix("-and")]]
    alphabet = b"".join(frames) + bytes(range(256))
    for _ in range(3000):
        stream = bytearray(b"".join(chance.choices(frames, k=3)))
        for _ in range(chance.randint(1, 6)):
            start = chance.randrange(len(stream) + 1)
            filling = bytes(chance.choices(alphabet, k=chance.randint(0, 2))) * chance.choice([1, 1, 1, 1, 100])
            stream[start : start + chance.randint(0, 3)] = filling
        stream, parser, found = bytes(stream) + good * 2, FrameParser(PROTOCOLS[protocol], KG), []
        for chunk in *cut(stream, chance.randint(1, 90)), b"":
            found += filter(None, parser.feed(chunk))
            assert len(parser.pending) <= MAX_FRAME_BYTES
        assert found[-1].weight == Decimal("1.236"), stream
        assert found == decode(protocol, stream, display=KG), stream


def test_no_single_damaged_byte_gets_a_wrong_weight_past_a_checksum():
    frame = cas_frame(b"S 01.236kg")
    for place in range(len(frame)):
        for byte in range(256):
            damaged = frame[:place] + bytes([byte]) + frame[place + 1 :]
            assert decode("cas", damaged) in ([], [weight("1.236")])


@pytest.mark.parametrize(
    ("protocol", "display", "frame", "expected"),
    [
        ("toledo8217", KG, b"\x0202.75\r", status_only(WRONG_FORMAT, stable=True)),
        ("toledo8217", KG, b"\x0201236\r", status_only(WRONG_FORMAT, stable=True)),
        ("toledo8217", DisplayFormat("lb", 2), b"\x0201.236\r", status_only(WRONG_FORMAT, stable=True)),
        ("toledo8217", DisplayFormat("kg", 3, omits_point=True), b"\x0201236\r", weight("1.236")),
        ("toledo8217", DisplayFormat("kg", 3, omits_point=True), b"01236\r", weight("1.236")),
        ("toledo8217", DisplayFormat("kg", 2), b"\x0212.36\r", weight("12.36")),
        ("digi", KG, b"@B\r0002.75\r\n", status_only(WRONG_FORMAT, stable=True)),
        ("digi", KG, b"PB\r002.750\r\n", status_only(WRONG_FORMAT, stable=True)),
        ("digi", DisplayFormat("lb", 2), b"@B\r0002.75\r\n", weight("2.75", "lb")),
        ("dahua", DisplayFormat("lb", 2), b" 1236\n\r", status_only(WRONG_FORMAT)),
    ],
)
def test_frames_without_a_unit_must_agree_with_the_settings(protocol, display, frame, expected):
    assert decode(protocol, frame, display=display) == [expected]
