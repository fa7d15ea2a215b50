"""The installed program on an X server, touched by xdotool."""

import os
import subprocess
import time
from contextlib import closing

import pytest

from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import Zpl
from testkit.mocks.scales import MockScale
from testkit.photos import scan
from testkit.products import with_settings

pytestmark = pytest.mark.slow


@pytest.fixture
def display():
    reader, writer = os.pipe()
    with subprocess.Popen(
        ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1024x768x24"], pass_fds=[writer]
    ) as server:
        os.close(writer)
        with closing(os.fdopen(reader)) as pipe:
            yield f":{pipe.readline().strip()}"
        server.terminate()


def test_a_sale_with_real_x_events_and_the_way_out(greengrocer, display, tmp_path):
    scale, printer, heard = MockScale("toledo8217"), Zpl(), []
    environment = greengrocer.environment | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}

    def xdotool(*arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=environment, check=True, timeout=30)

    def repeat(act, until):
        deadline = time.monotonic() + 30
        while not until():
            assert time.monotonic() < deadline
            act()
            time.sleep(0.5)

    greengrocer.init_with_products(["4011,Bananas,5.32,kg"])
    greengrocer.json("pin", typed="1234")
    with (
        closing(PtyCable(lambda sent: heard.extend(sent) or scale.exchange(sent), tmp_path / "tty")) as scale_cable,
        closing(TcpCable(printer.exchange)) as printer_cable,
    ):
        file = greengrocer.store / "settings.toml"
        devices = {
            "scale": {"port": str(scale_cable.path), "protocol": "toledo8217"},
            "printer": {"address": f"127.0.0.1:{printer_cable.port}"},
        }
        file.write_text(with_settings(**devices)(file.read_text()))
        with subprocess.Popen(
            [greengrocer.program, "run"], env=environment, stderr=subprocess.PIPE, text=True
        ) as kiosk:
            try:
                repeat(lambda: None, lambda: len(heard) > 4)
                scale.kilograms = "1.236"
                repeat(lambda: xdotool("mousemove", 200, 200, "click", "--repeat", 2, 1), lambda: printer.printed)
                xdotool("key", "alt+F4", "Escape", "ctrl+q", "mousemove", 980, 70, "click", 1, "sleep", 0.5)
                assert kiosk.poll() is None
                xdotool("key", 1, 2, 3, 4, "Return")
                repeat(lambda: xdotool("mousemove", 250, 710, "click", 1), lambda: kiosk.poll() is not None)
            finally:
                kiosk.kill()
            assert (kiosk.wait(), "Traceback" in kiosk.stderr.read()) == (0, False)
    assert [scan(label) for label in printer.labels] == ["2304011006586"]
    assert greengrocer.json("sales", "report")[0]["total"] == "6.58"
