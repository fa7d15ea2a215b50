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

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def weight(amount, unit="kg", *flags, stable=True, **figures):
    """Return a reading. `figures` are its tare, unit price or total, as texts."""
    decimals = {name: Decimal(text) for name, text in figures.items()}
    return Reading(Decimal(amount), unit, stable, frozenset(flags), **decimals)


def decode(protocol, *chunks, display=None):
    """Return the valid frames in a stream that arrives in these chunks."""
    parser = FrameParser(PROTOCOLS[protocol], display)
    frames = []
    for chunk in *chunks, b"":
        frames += filter(None, parser.feed(chunk))
    return frames


def split(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def cas_block(body):
    return cas_frame(body).removeprefix(b"\x01").removesuffix(b"\x04")


# A CAS scale's reply to DC2: the total, the weight and the unit price.
DC2_REPLY = b"\x01" + cas_block(b"    6.58") + cas_block(b"S  1.236kg") + cas_block(b"    5.32") + b"\x04"
# For each protocol, frames and what they mean. None is for a frame that must be rejected.
CASES = {
    "st-gs": [
        (b"ST,GS,+  1.236KG\r\n", weight("1.236")),
        (b"US,GS,+  1.236KG\r\n", weight("1.236", "kg", Flag.MOTION, stable=False)),
        (b"ST,NT,-  0.120kg\r\n", weight("-0.120", "kg", Flag.NET)),
        (b"ST,+0000.500 kg\r\n", weight("0.500")),
        (b"07ST,GS,    2.50,lb\r\n", weight("2.50", "lb")),
        (b"ST,GS    31.4g  \r\n", weight("31.4", "g")),
        (b"ST,GS,,\xc4,000002.5 kg\r\n", weight("2.5")),
        (b"ST,GS,\r\x8a,000002.5 kg\r\n", weight("2.5")),
        (b"OL,GS,+  1.500kg\r\n", status_only(Flag.OVER_CAPACITY)),
        (b"OL,-0001.500 kg\r\n", status_only(Flag.UNDER_ZERO)),
        (b"UL,GS,     0.0,kg\r\n", status_only(Flag.UNDER_ZERO)),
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
        (b"\x0200.500N\r", weight("0.500", "kg", Flag.NET)),
        (b"\x0203.15\r", weight("3.15", "lb")),
        (b"\x02012.40\r", weight("12.40", "lb")),
        (b"\x02?\x61\r", status_only(Flag.MOTION, stable=False)),
        (b"\x02?\x00\r", status_only(stable=True)),
        (b"\x02?\x02\r", status_only(Flag.OVER_CAPACITY, stable=True)),
        (b"\x02?\r\r", status_only(Flag.MOTION, Flag.UNDER_ZERO, Flag.ZERO_RANGE_ERROR, stable=False)),
        (b"\x02?\x50\r", status_only(Flag.AT_ZERO, stable=True)),
        (b"\x02E\r", Ack()),
        (b"\x021.236\r", None),
        (b"\x0201236\r", None),
    ],
    "nci": [
        (b"\n012.05LB\r\nS00\r\x03", weight("12.05", "lb")),
        (b"\n00.320KG\r\nS0pt7\r\x03", weight("0.320", "kg", Flag.NET)),
        (b"\n2LB 08.0OZ\r\nS00\r\x03", weight("2.5", "lb")),
        (b"\n  1.236kg\r\n10\r\x03", weight("1.236", "kg", Flag.MOTION, stable=False)),
        (b"\n- 0.040kg\r\n01\r\x03", weight("-0.040", "kg", Flag.UNDER_ZERO)),
        (b"\n-01.25lb\r00\x03", weight("-1.25", "lb")),
        (b"\nS10\r\x03", status_only(Flag.MOTION, stable=False)),
        (b"\nS01\r\x03", status_only(Flag.UNDER_ZERO, stable=True)),
        (b"\n01.000KG\r\nS08\r\x03", status_only(Flag.FAULT, stable=True)),
        (b"\n01.000KG\r\nS0p8\r\x03", status_only(Flag.ZERO_RANGE_ERROR, stable=True)),
        (b"\n--------kg\r\n00\r\x03", status_only(Flag.ZERO_RANGE_ERROR, stable=True)),
        (b"\n01.000KG\r\nS0p\r\x03", None),
        (b"\n1.234KG\r\nS00\r\x03", None),
        (b"\n1LB 25.5OZ\r\nS00\r\x03", None),
        (b"\n01000KG\r\nS00\r\x03", None),
    ],
    "mt-sics": [
        (b"S S      1.236 kg\r\n", weight("1.236")),
        (b"S S     500.00 g\r\n", weight("500.00", "g")),
        (b"S D       2.75 lb\r\n", weight("2.75", "lb", Flag.MOTION, stable=False)),
        (b"S -\r\n", status_only(Flag.UNDER_ZERO)),
        (b"EL\r\n", status_only(Flag.BAD_COMMAND)),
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
        (cas_frame(b"S 00.500kg", b"\x20"), weight("0.500", "kg", Flag.NET)),
        (cas_frame(b"S 00.000kg", b"\x10"), weight("0.000", "kg", Flag.AT_ZERO)),
        (cas_frame(b"S 15.050kg", b"\x40"), status_only(Flag.OVER_CAPACITY, stable=True)),
        (cas_frame(b"F 15.050kg"), status_only(Flag.OVER_CAPACITY)),
        (b"\x15" + cas_frame(b"U 00.750kg"), weight("0.750", "kg", Flag.MOTION, stable=False)),
        (DC2_REPLY, weight("1.236")),
        (cas_frame(b"S 01.500TJ"), None),
        (cas_frame(b"S 01.500TL"), None),
    ],
    "digi": [
        (b"@B\r001.236\r\n", weight("1.236")),
        (b"@B\r0 1.236\rT0006.58\r\n", weight("1.236", total="6.58")),
        (b"AB\r001.236\r400.000\rx\n", weight("1.236", tare="0")),
        (b"PB\r0002.75\r\n", weight("2.75", "lb")),
        (b"BB\r000.500\r400.123\r\n", weight("0.500", "kg", Flag.NET, tare="0.123")),
        (b"@P\r0    UF\r\n", status_only(Flag.UNDER_ZERO, stable=False)),
        (b"@B\r400.123\r\n", None),
    ],
    "dahua": [
        (b"12360\n\r", weight("12.360", "kg", stable=None)),
        (b"  500  2.00  1.00\n\r", weight("0.500", "kg", stable=None)),
        (b"1 236\n\r", None),
        (b"121236\n\r", None),
    ],
}


def all_cases():
    for protocol, cases in CASES.items():
        for frame, expected in cases:
            yield protocol, frame, expected


@pytest.mark.parametrize(("protocol", "frame", "expected"), list(all_cases()))
def test_frames_read_the_same_however_they_are_split(protocol, frame, expected):
    stream = frame + frame + frame[:2]  # the third is cut short
    for size in 1, 7, 18, 1000:
        assert decode(protocol, *split(stream, size)) == ([expected, expected] if expected else [])


@pytest.mark.parametrize("odd", [False, True])
@every_protocol
def test_a_seven_bit_scale_on_an_eight_bit_port_has_its_parity_checked(protocol, odd):
    frame = with_parity(PROTOCOLS[protocol].encode(weight("7.808")), odd)
    assert [reading.weight for reading in decode(protocol, frame)] == [Decimal("7.808")]
    seven = with_parity(b"7", odd)
    with_flipped_bit = bytes([ord(seven) ^ 1])
    assert decode(protocol, frame.replace(seven, with_flipped_bit)) == []


def test_the_shared_list_of_published_frames(shared):
    entries = json.loads((shared / "scale-frames.json").read_text())
    assert len(entries) >= 90
    for entry in entries:
        data = bytes.fromhex(entry["hex"])
        as_captured = [bytes.fromhex(chunk) for chunk in entry.get("chunks", [entry["hex"]])]
        for chunks in [data], split(data, 1), as_captured:
            assert_frames_match(decode(entry["protocol"], *chunks), entry)


def assert_frames_match(frames, entry):
    expected = entry["expected"]
    if expected["result"] in ("must be rejected", "incomplete"):
        assert frames == [], entry["id"]
        return
    (frame,) = frames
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
    stream = noise + PROTOCOLS[protocol].encode(sent) * 2
    *_, last = decode(protocol, *split(stream, size))
    assert (last.weight, last.unit) == (sent.weight, "kg")


def damaged_stream(rng, frames):
    """Return three of the frames, in which a few short stretches are replaced, now and then by a long one."""
    alphabet = b"".join(frames) + bytes(range(256))
    stream = bytearray(b"".join(rng.choices(frames, k=3)))
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(stream) + 1)
        filling = bytes(rng.choices(alphabet, k=rng.randint(0, 2))) * rng.choice([1, 1, 1, 1, 100])
        stream[start : start + rng.randint(0, 3)] = filling
    return bytes(stream)


@every_protocol
def test_a_parser_recovers_from_fuzzed_streams_with_a_bounded_buffer(protocol):
    rng = random.Random(protocol)
    good = PROTOCOLS[protocol].encode(weight("1.236"))
    samples = [frame for frame, _ in CASES[protocol.removesuffix("-and")]]
    for _ in range(3000):
        stream = damaged_stream(rng, samples) + good * 2
        parser = FrameParser(PROTOCOLS[protocol], KG)
        frames = []
        for chunk in *split(stream, rng.randint(1, 90)), b"":
            frames += filter(None, parser.feed(chunk))
            assert len(parser.pending) <= MAX_FRAME_BYTES
        assert frames[-1].weight == Decimal("1.236"), stream
        assert frames == decode(protocol, stream, display=KG), stream


def test_no_single_damaged_byte_gets_a_wrong_weight_past_a_checksum():
    frame = cas_frame(b"S 01.236kg")
    for place in range(len(frame)):
        for byte in range(256):
            damaged = frame[:place] + bytes([byte]) + frame[place + 1 :]
            assert decode("cas", damaged) in ([], [weight("1.236")])


@pytest.mark.parametrize(
    ("protocol", "display", "frame", "expected"),
    [
        ("toledo8217", KG, b"\x0202.75\r", status_only(Flag.WRONG_FORMAT, stable=True)),
        ("toledo8217", KG, b"\x0201236\r", status_only(Flag.WRONG_FORMAT, stable=True)),
        ("toledo8217", DisplayFormat("lb", 2), b"\x0201.236\r", status_only(Flag.WRONG_FORMAT, stable=True)),
        ("toledo8217", DisplayFormat("kg", 3, omits_point=True), b"\x0201236\r", weight("1.236")),
        ("toledo8217", DisplayFormat("kg", 3, omits_point=True), b"01236\r", weight("1.236")),
        ("toledo8217", DisplayFormat("kg", 2), b"\x0212.36\r", weight("12.36")),
        ("digi", KG, b"@B\r0002.75\r\n", status_only(Flag.WRONG_FORMAT, stable=True)),
        ("digi", KG, b"PB\r002.750\r\n", status_only(Flag.WRONG_FORMAT, stable=True)),
        ("digi", DisplayFormat("lb", 2), b"@B\r0002.75\r\n", weight("2.75", "lb")),
        ("dahua", DisplayFormat("lb", 2), b" 1236\n\r", status_only(Flag.WRONG_FORMAT)),
    ],
)
def test_frames_without_a_unit_must_agree_with_the_settings(protocol, display, frame, expected):
    assert decode(protocol, frame, display=display) == [expected]
