from decimal import Decimal
from itertools import pairwise

import pytest

from hardware.scales.driver import PROTOCOLS
from hardware.scales.protocol import ScaleCommand
from hardware.scales.reading import DisplayFormat, Flag
from hardware.scales.session import ScaleSession
from testkit.mocks.scales import MockScale, cas_frame

QUIET, MOVING = b"\x02?\x00\r", b"\x02?\x01\r"


def talk(protocol):
    return ScaleSession(PROTOCOLS[protocol], DisplayFormat("kg", 3))


def stable_weights(protocol, *frames):
    session = talk(protocol)
    readings = [each for turn, frame in enumerate([*frames, b""]) for each in session.receive_data(frame, turn * 0.2)]
    return [str(each.weight) if each.stable and each.weight is not None else None for each in readings]


@pytest.mark.parametrize("protocol", ["st-gs", "toledo8217", "nci", "mt-sics", "digi"])
def test_one_damaged_digit_is_never_stable(protocol):
    scale = MockScale(protocol)
    scale.kilograms = "1.236"
    good = scale.answer(PROTOCOLS[protocol].commands.get(ScaleCommand.WEIGH))
    bad = good.replace(b"1.236", b"7.236")
    assert stable_weights(protocol, good, good, bad, good, good) == [None, "1.236", None, None, "1.236"]


def test_a_checksum_needs_no_second_reading():
    assert stable_weights("cas", cas_frame(b"S 01.236kg")) == ["1.236"]


def test_a_scale_that_never_says_stable_must_stand_still():
    assert stable_weights("dahua", b" 1200\n\r", *[b" 1236\n\r"] * 4) == [None] * 4 + ["1.236"]


def test_a_weight_sent_once_holds_only_over_an_unbroken_run():
    once = b"\x0200.500\r"
    assert stable_weights("toledo8217", once, QUIET, QUIET) == [None, "0.500", "0.500"]
    assert not any(stable_weights("toledo8217", once, MOVING, QUIET, QUIET))
    assert not any(stable_weights("toledo8217", once, b"\x020#.700\r", QUIET, QUIET))


def test_centre_of_zero_is_a_weight_of_nothing():
    assert stable_weights("toledo8217", *[b"\x02?\x10\r"] * 2) == [None, "0.000"]


@pytest.mark.parametrize("protocol", ["toledo8217", "nci", "digi"])
def test_commands_are_200_ms_apart_however_fast_the_scale(protocol):
    session, scale, sent_at = talk(protocol), MockScale(protocol), []
    session.commands.append(b"Z")
    for millisecond in range(5000):
        if command := session.data_to_send(millisecond / 1000):
            sent_at.append(millisecond)
            session.receive_data(scale.exchange(command), millisecond / 1000)
    assert min(later - earlier for earlier, later in pairwise(sent_at)) >= 200
    assert len(sent_at) > 20


@pytest.mark.parametrize(
    ("protocol", "transcript"),
    [
        ("cas", [(b"\x05", b"\x15"), (b"\x05", b"\x06"), (b"\x11", cas_frame(b"S 00.000kg", b"\x10")), (b"\x05", b"")]),
        ("toledo8217", [(b"W", b""), (b"\xd7", b"\x82?A\x8d"), (b"\xd7", b"")]),
        ("mt-sics", [(b"TA\r\n", b""), (b"SI\r\n", b"S I\r\n"), (b"SI\r\n", b"S I\r\n"), (b"SI\r\n", b"")]),
        ("st-gs", [(b"", b"ST,GS,+  1.236kg\r\n"), (b"", b"")]),
    ],
)
def test_transcripts(protocol, transcript):
    session = talk(protocol)
    for turn, (sent, reply) in enumerate(transcript):
        assert session.data_to_send(turn / 2) == sent
        session.receive_data(reply, turn / 2)


def test_mt_sics_weights_are_net_while_it_holds_a_tare():
    session, line = talk("mt-sics"), b"S S      0.500 kg\r\n"
    tared, cleared = session.receive_data(b"TA A      0.123 kg\r\n" + line + b"TA A      0.000 kg\r\n" + line, 0)
    assert (tared.weight, tared.flags, cleared.flags) == (Decimal("0.500"), {Flag.NET}, set())


def test_preset_tares():
    assert PROTOCOLS["toledo8217"].encode_preset_tare(Decimal("0.120"), "kg") == b"T00120\r"
    assert PROTOCOLS["toledo8217"].encode_preset_tare(Decimal("0.25"), "lb") == b"T00025\r"
    assert PROTOCOLS["mt-sics"].encode_preset_tare(Decimal("0.120"), "kg") == b"TA 0.120 kg\r\n"
    with pytest.raises(ValueError, match="five digits"):
        PROTOCOLS["toledo8217"].encode_preset_tare(Decimal("0.1205"), "kg")
