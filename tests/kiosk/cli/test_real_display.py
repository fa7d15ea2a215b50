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


# Places on the 1024×768 display.
FIRST_TILE = (200, 200)
STAFF_BUTTON = (980, 70)
EXIT_BUTTON = (250, 710)


@pytest.fixture
def display():
    """Start an X server, and give its name."""
    reader, writer = os.pipe()
    with subprocess.Popen(
        ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1024x768x24"], pass_fds=[writer]
    ) as server:
        os.close(writer)
        with closing(os.fdopen(reader)) as pipe:
            yield f":{pipe.readline().strip()}"
        server.terminate()


def repeat_until(condition, action=lambda: None):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        action()
        time.sleep(0.5)


def test_real_touches_make_a_sale_and_only_staff_can_exit(greengrocer, display, tmp_path):
    scale = MockScale("toledo8217")
    printer = Zpl()
    requests = bytearray()
    environment = greengrocer.environment | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}

    def exchange(received):
        requests.extend(received)
        return scale.exchange(received)

    def xdotool(*arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=environment, check=True, timeout=30)

    def click(place, times=1):
        xdotool("mousemove", *place, "click", "--repeat", times, 1)

    greengrocer.init_with_products(["4011,Bananas,5.32,kg"])
    greengrocer.json("pin", typed="1234")
    with (
        closing(PtyCable(exchange, tmp_path / "tty")) as scale_cable,
        closing(TcpCable(printer.exchange)) as printer_cable,
    ):
        add_devices = with_settings(
            scale={"port": str(scale_cable.path), "protocol": "toledo8217"},
            printer={"address": f"127.0.0.1:{printer_cable.port}"},
        )
        file = greengrocer.store / "settings.toml"
        file.write_text(add_devices(file.read_text()))
        command = [greengrocer.program, "run"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as kiosk:
            try:
                repeat_until(lambda: len(requests) > 4)  # the kiosk has seen the platter empty
                scale.kilograms = "1.236"
                repeat_until(lambda: printer.printed, lambda: click(FIRST_TILE, times=2))

                xdotool("key", "alt+F4", "Escape", "ctrl+q")
                click(STAFF_BUTTON)
                time.sleep(0.5)
                assert kiosk.poll() is None

                xdotool("key", 1, 2, 3, 4, "Return")
                repeat_until(lambda: kiosk.poll() is not None, lambda: click(EXIT_BUTTON))
            finally:
                kiosk.kill()
            assert kiosk.wait() == 0
            assert "Traceback" not in kiosk.stderr.read()
    assert [scan(label) for label in printer.labels] == ["2304011006586"]
    assert greengrocer.json("sales", "report")[0]["total"] == "6.58"
