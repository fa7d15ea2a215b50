"""Each printer language's jobs and status replies, without I/O."""

import numpy as np
import pytest
from PIL import Image

from hardware.printers.driver import LANGUAGES
from hardware.printers.printer import PrinterStatus, PrintOptions
from hardware.simulators import SimulatedPrinter
from testkit.mocks.printers import printed

READY = PrinterStatus.READY
PAPER_OUT = PrinterStatus.PAPER_OUT
HEAD_OPEN = PrinterStatus.HEAD_OPEN
FAULT = PrinterStatus.FAULT


def noise(width, height):
    """Return a random label. Its dots come in pairs, so that they spell no real-time command."""
    dots = np.random.default_rng(0).random((height, width)) > 0.5
    return Image.fromarray(dots.repeat(2, axis=1)[:, :width])


def host_status(first="030,0,0,0320,000,0,0,0,000,0,0,0", second="000,0,0,0,0,2,4,0,00000000,1,000"):
    """Return a reply to ZPL's ~HS. The default is that of a ready printer."""
    return f"\x02{first}\x03\r\n\x02{second}\x03\r\n\x021234,0\x03\r\n".encode()


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("zpl", b"^GFA,2,2,2,8040^FS"),
        ("tspl", b"BITMAP 0,0,2,1,0,\x7f\xbf\r\nPRINT 1,1\r\n"),
        ("escpos", b"\x1dv0\x00\x02\x00\x01\x00\x80\x40"),
    ],
)
def test_the_bytes_for_a_first_and_a_tenth_black_dot(language, expected):
    label = Image.fromarray(np.array([[0, 1, 1, 1, 1, 1, 1, 1, 1, 0]], bool))
    assert expected in LANGUAGES[language].encode(label, PrintOptions())


@pytest.mark.parametrize("size", [(61, 40), (1416, 1000)], ids=["padded", "in bands"])
@pytest.mark.parametrize(
    "options",
    [
        PrintOptions(),
        PrintOptions(dpi=300, paper="mark", gap_mm=3, darkness=60, compress=True),
        PrintOptions(paper="continuous"),
    ],
)
@pytest.mark.parametrize("language", LANGUAGES)
def test_an_independent_reader_and_the_simulator_draw_the_same_dots(language, options, size):
    label = noise(*size)
    simulated = []
    job = LANGUAGES[language].encode(label, options)
    SimulatedPrinter(LANGUAGES[language], simulated.append).exchange(job)
    for drawn in map(np.asarray, (printed(language, job), *simulated)):
        assert np.array_equal(drawn[:, : label.width], label)
        assert drawn[:, label.width :].all()  # the padding is white
    assert len(simulated) == 1


@pytest.mark.parametrize("language", LANGUAGES)
def test_invert_swaps_black_and_white(language):
    label = noise(64, 8)
    assert np.array_equal(
        printed(language, LANGUAGES[language].encode(label, PrintOptions(invert=True))), ~np.asarray(label)
    )


@pytest.mark.parametrize(("dpi", "size"), [(203, (464, 320)), (300, (685, 472))])
def test_tspl_is_told_the_label_size(dpi, size):
    assert (
        LANGUAGES["tspl"].encode(noise(*size), PrintOptions(dpi)).startswith(b"SIZE 58 mm,40 mm\r\nGAP 2 mm,0 mm\r\n")
    )


@pytest.mark.parametrize(
    ("language", "mode", "command"), [("tspl", "1", b"\x1b!R"), ("escpos", "1;I", b"\x10\x14\x02")]
)
def test_dots_never_spell_a_real_time_command(language, mode, command):
    label = Image.frombytes("1", (24, 1), command, "raw", mode)
    job = LANGUAGES[language].encode(label, PrintOptions())
    assert command not in job
    assert np.sum(np.asarray(printed(language, job)) != label) == 1


@pytest.mark.parametrize(
    ("language", "reply", "expected"),
    [
        ("zpl", host_status(), READY),
        ("zpl", host_status(first="030,1,1,0320,000,0,0,0,000,0,0,0"), PAPER_OUT),
        ("zpl", host_status(first="030,0,1,0320,000,0,0,0,000,0,0,0"), FAULT),
        ("zpl", host_status(first="030,0,0,0320,000,0,0,0,000,0,0,1"), FAULT),
        ("zpl", host_status(second="000,0,1,0,0,2,4,0,00000000,1,000"), HEAD_OPEN),
        ("zpl", host_status(second="000,0,0,1,1,2,4,0,00000000,1,000"), FAULT),
        ("zpl", host_status(second="000,0,0,1,0,2,4,0,00000000,1,000"), READY),  # needs no ribbon
        *(("tspl", bytes([flags]), FAULT) for flags in (0x02, 0x08, 0x10, 0x80)),
        ("tspl", b"\x00", READY),
        ("tspl", b"\x20", READY),
        ("tspl", b"\x05", HEAD_OPEN),
        ("tspl", b"\x14", PAPER_OUT),
        ("escpos", b"\x16\x12\x12", READY),  # the drawer pin
        ("escpos", b"\x12\x12\x1e", READY),  # paper low
        ("escpos", b"\x37\x25\x00\x12\x12\x12", READY),
        ("escpos", b"\x1a\x16\x12", HEAD_OPEN),
        ("escpos", b"\x1a\x32\x72", PAPER_OUT),
        ("escpos", b"\x1a\x52\x12", FAULT),
    ],
)
def test_a_status_reply_is_parsed_only_when_it_is_whole(language, reply, expected):
    parse = LANGUAGES[language].parse_status
    assert parse(reply).status is expected
    assert parse(reply[: len(reply) * 2 // 3]) is None
