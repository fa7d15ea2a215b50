"""What a session sends to a scale, and which of its weights count as stable. There is no I/O."""

from decimal import Decimal
from itertools import pairwise

import pytest

from hardware.scales.driver import PROTOCOLS
from hardware.scales.protocol import ScaleCommand
from hardware.scales.reading import DisplayFormat, Flag
from hardware.scales.session import ScaleSession
from testkit.mocks.scales import MockScale, cas_frame

# Status replies of a toledo8217 scale.
NO_FLAGS = b"\x02?\x00\r"
MOVING = b"\x02?\x01\r"


def new_session(protocol):
    return ScaleSession(PROTOCOLS[protocol], DisplayFormat("kg", 3))


def stable_weights(protocol, *frames):
    """Receive the frames 0.2 s apart, and return each reading's weight, or None where it is not a stable one."""
    session = new_session(protocol)
    readings = []
    for index, frame in enumerate([*frames, b""]):
        readings += session.receive_data(frame, now=index * 0.2)
    return [str(reading.weight) if reading.stable and reading.weight is not None else None for reading in readings]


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
    assert stable_weights("toledo8217", once, NO_FLAGS, NO_FLAGS) == [None, "0.500", "0.500"]
    assert not any(stable_weights("toledo8217", once, MOVING, NO_FLAGS, NO_FLAGS))
    assert not any(stable_weights("toledo8217", once, b"\x020#.700\r", NO_FLAGS, NO_FLAGS))


def test_centre_of_zero_is_a_weight_of_zero():
    assert stable_weights("toledo8217", *[b"\x02?\x10\r"] * 2) == [None, "0.000"]


@pytest.mark.parametrize("protocol", ["toledo8217", "nci", "digi"])
def test_commands_are_200_ms_apart_however_fast_the_scale(protocol):
    session = new_session(protocol)
    scale = MockScale(protocol)
    sent_at = []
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
def test_each_reply_leads_to_the_right_next_request(protocol, transcript):
    session = new_session(protocol)
    for step, (sent, reply) in enumerate(transcript):
        assert session.data_to_send(step / 2) == sent
        session.receive_data(reply, step / 2)


def test_mt_sics_weights_are_net_while_it_holds_a_tare():
    session = new_session("mt-sics")
    line = b"S S      0.500 kg\r\n"
    tared, cleared = session.receive_data(b"TA A      0.123 kg\r\n" + line + b"TA A      0.000 kg\r\n" + line, 0)
    assert tared.weight == Decimal("0.500")
    assert tared.flags == {Flag.NET}
    assert cleared.flags == set()


def test_one_lost_reply_does_not_hide_a_change_of_the_mt_sics_tare():
    session = new_session("mt-sics")
    tare_replies = iter([b"TA A      0.123 kg\r\n", b""])  # the second is lost, and then the tare is cleared
    readings = []
    for tenth in range(20):
        request = session.data_to_send(tenth / 10)
        if request == b"TA\r\n":
            session.receive_data(next(tare_replies, b"TA A      0.000 kg\r\n"), tenth / 10)
        elif request:
            readings += session.receive_data(b"S S      0.500 kg\r\n", tenth / 10)
    assert readings[0].flags == {Flag.NET}
    assert readings[-1].flags == set()


def test_a_preset_tare_is_encoded_exactly_or_refused():
    assert PROTOCOLS["toledo8217"].encode_preset_tare(Decimal("0.120"), "kg") == b"T00120\r"
    assert PROTOCOLS["toledo8217"].encode_preset_tare(Decimal("0.25"), "lb") == b"T00025\r"
    assert PROTOCOLS["mt-sics"].encode_preset_tare(Decimal("0.120"), "kg") == b"TA 0.120 kg\r\n"
    with pytest.raises(ValueError, match="five digits"):
        PROTOCOLS["toledo8217"].encode_preset_tare(Decimal("0.1205"), "kg")
