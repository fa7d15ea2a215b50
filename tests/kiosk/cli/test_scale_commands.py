"""The `scale` commands, on mock scales."""

from contextlib import closing

import pytest

from hardware.scales.driver import PROTOCOLS
from hardware.simulators import SimulatedScale
from testkit.mocks.cables import PtyCable
from testkit.mocks.scales import MockScale
from testkit.products import with_settings

pytestmark = pytest.mark.slow


@pytest.fixture
def nci_port(tmp_path):
    """Give the port of a 7-bit NCI scale that shows 1.236 kg."""
    scale = MockScale("nci", parity="even")
    scale.kilograms = "1.236"
    with closing(PtyCable(scale.exchange, tmp_path / "ttyScale")) as cable:
        yield cable.path


def summarize(frames):
    return [(frame["weight"], frame["unit"], frame["stable"]) for frame in frames]


def test_detect_needs_no_store(greengrocer, nci_port):
    (found,) = greengrocer.json("scale", "detect", nci_port)
    assert (found["protocol"], found["baud"], found["framing"], found["weight"]) == ("nci", 9600, "7E1", "1.236")


def test_detect_explains_a_missing_port(greengrocer):
    assert "There is no nowhere" in greengrocer.refusal("scale", "detect", "nowhere")


def test_decode_replays_what_watch_recorded(greengrocer, nci_port):
    options = ["--port", nci_port, "--protocol", "nci", "--seconds", 2, "--record", "a.bin"]
    watched = greengrocer.json("scale", "watch", *options)
    assert summarize(watched[:2]) == [("1.236", "kg", False), ("1.236", "kg", True)]
    decoded = greengrocer.json("scale", "decode", "--protocol", "nci", "a.bin")
    assert decoded[1:] == watched[1:]  # only `watch` waits for a second frame to confirm the first


def test_watch_records_over_no_file(greengrocer, nci_port):
    (greengrocer.folder / "a.bin").touch()
    assert "exists" in greengrocer.refusal("scale", "watch", "--port", nci_port, "--record", "a.bin")


def test_decode_reads_standard_input(greengrocer):
    typed = "\x0202.75\r\x02?A\r"
    frames = greengrocer.json("scale", "decode", "--protocol", "toledo8217", "--unit", "lb", typed=typed)
    assert summarize(frames) == [("2.75", "lb", True), (None, None, False)]


def test_tare_and_zero_change_the_weight(greengrocer, tmp_path):
    scale = SimulatedScale(PROTOCOLS["mt-sics"], settling=0.01)
    scale.load(120)
    greengrocer.json("init")
    with closing(PtyCable(scale.exchange, tmp_path / "ttyScale")) as cable:
        file = greengrocer.store / "settings.toml"
        file.write_text(with_settings(scale={"port": str(cable.path), "protocol": "mt-sics"})(file.read_text()))
        assert greengrocer.json("scale", "tare")[0]["weight"] == "0.000"
        assert greengrocer.json("scale", "tare", "--clear")[0]["weight"] == "0.120"
        assert greengrocer.json("scale", "zero")[0]["weight"] == "0.000"
