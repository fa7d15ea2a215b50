"""The installed program as a shop runs it: its start, its memory, its idle load, and `recognize` beside PyTorch."""

import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.cli_store import PROGRAM, create_large_store
from benchmarks.harness import Rows, run_sections
from kiosk.recognition.folders import find_photos
from kiosk.storage.paths import StorePaths
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import Zpl
from testkit.mocks.scales import MockScale
from testkit.products import with_settings

STARTS = 5
SALES = 10
IDLE_SECONDS = 30
TAUGHT_PHOTOS = 2500
RECOGNISED_PHOTOS = 1000
FRAME_INTERVAL = 0.095  # seconds between the scale's frames, which makes about ten a second
PLAIN_TORCH = """
import sys, timm, torch
from PIL import Image
from safetensors.torch import load_file
from models.pretrained import fetch_pretrained_weights

network = timm.create_model("convnext_tiny.fb_in22k").eval()
network.load_state_dict(load_file(fetch_pretrained_weights()))
transform = timm.data.create_transform(**timm.data.resolve_data_config(model=network))
with torch.inference_mode():
    for path in sys.argv[1:]:
        print(path, network(transform(Image.open(path).convert("RGB"))[None]).topk(4).indices.tolist())
"""


def write_noisy_video(path: Path, photo: Path) -> None:
    """Write a video of a real photo with a sensor's noise, since a plain picture would be cheap to decode."""
    picture = cv2.resize(cv2.imread(str(photo)), (1280, 720)).astype(np.int16)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 720))
    for seed in range(45):
        noise = np.random.default_rng(seed).normal(0, 4, picture.shape)
        video.write(np.clip(picture + noise, 0, 255).astype(np.uint8))
    video.release()


class ThrottledScale(MockScale):
    """A mock scale that streams no faster than a real one, so that the kiosk's idle load is realistic."""

    _sent_at = 0.0

    def exchange(self, received: bytes) -> bytes:
        frame = super().exchange(received)
        if time.monotonic() - self._sent_at <= FRAME_INTERVAL:
            return b""
        self._sent_at = time.monotonic()
        return frame


@dataclass(frozen=True)
class StartedKiosk:
    """A running `greengrocer run`, and how long it took to start."""

    pid: int
    seconds_to_screen: float
    seconds_to_recognition: float


@contextmanager
def start_kiosk(store_folder: Path, scratch: Path) -> Iterator[StartedKiosk]:
    """Run the installed program. A socket in systemd's place hears when its screen shows."""
    address = scratch / "notify"
    address.unlink(missing_ok=True)
    command = [PROGRAM, "run", "--store", store_folder]
    environment = os.environ | {"NOTIFY_SOCKET": str(address)}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(address))
        start = time.perf_counter()
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
            try:
                systemd.recv(100)
                seconds_to_screen = time.perf_counter() - start
                next(line for line in process.stderr if line.startswith(b"Recognition runs"))
                yield StartedKiosk(process.pid, seconds_to_screen, time.perf_counter() - start)
            finally:
                process.terminate()


def cpu_seconds(pid: int) -> float:
    """Return the processor time that a process has used."""
    fields_after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks = int(fields_after_name[11])
    system_ticks = int(fields_after_name[12])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, field: str) -> int:
    """Return one of the memory figures in a process's status file."""
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) // 1024


def connect_devices(stack: ExitStack, store_folder: Path, scale: MockScale, printer: Zpl, video: Path) -> None:
    """Plug the mock devices in, and give the store the settings and the PIN that it needs to sell."""
    scale_cable = stack.enter_context(closing(PtyCable(scale.exchange, store_folder.with_name("tty"))))
    printer_cable = stack.enter_context(closing(TcpCable(printer.exchange)))
    edit = with_settings(
        scale={"port": str(scale_cable.path)},
        printer={"address": f"127.0.0.1:{printer_cable.port}"},
        camera={"source": str(video), "platter": [0.17, 0, 0.83, 1]},
        screen={"sound": False},
    )
    settings_file = StorePaths(store_folder).settings
    settings_file.write_text(edit(settings_file.read_text()))
    with closing(Store(store_folder)) as store:
        set_pin(store, "1234")


def make_sales(scale: MockScale, printer: Zpl) -> None:
    """Put goods down and press F1, the first suggestion, until each has its label."""
    for number in range(1, SALES + 1):
        scale.kilograms = f"{number / 10:.3f}"
        while len(printer.printed) < number:
            subprocess.run(["xdotool", "sleep", "0.7", "key", "F1"], check=True)
        scale.kilograms = "0.000"
        time.sleep(0.5)


def running(data: Path, scratch: Path) -> Rows:
    """Measure the kiosk's start, its idle load and its memory."""
    folder = create_large_store(scratch / "store", TAUGHT_PHOTOS).folder
    scale = ThrottledScale("st-gs")
    printer = Zpl()
    video = scratch / "camera.avi"
    write_noisy_video(video, find_photos(data / "grocery/val")[0])
    with ExitStack() as stack:
        connect_devices(stack, folder, scale, printer, video)
        with start_kiosk(folder, scratch):
            pass  # the first start fills the caches
        starts = []
        for _ in range(STARTS):
            with start_kiosk(folder, scratch) as kiosk:
                starts.append(kiosk)
        to_screen = median(kiosk.seconds_to_screen for kiosk in starts)
        to_recognition = median(kiosk.seconds_to_recognition for kiosk in starts)
        yield "Start until the screen shows / until it recognises", f"{to_screen:.2f} / {to_recognition:.2f} s"

        with start_kiosk(folder, scratch) as kiosk:
            time.sleep(5)
            make_sales(scale, printer)
            time.sleep(6)  # for the last receipt to go
            cpu_before = cpu_seconds(kiosk.pid)
            time.sleep(IDLE_SECONDS)
            yield "Idle, of one core", f"{(cpu_seconds(kiosk.pid) - cpu_before) / IDLE_SECONDS:.1%}"
            resident = megabytes(kiosk.pid, "VmRSS")
            peak = megabytes(kiosk.pid, "VmHWM")
            yield f"Resident memory after {SALES} sales / at its peak", f"{resident} / {peak} MB"


def recognize(data: Path, scratch: Path) -> Rows:
    """Time the `recognize` command beside the same network in plain PyTorch."""
    cli_store = create_large_store(scratch / "store", TAUGHT_PHOTOS)
    photos = random.Random(0).sample(find_photos(data / "grocery"), RECOGNISED_PHOTOS)
    ours, _peak = cli_store.measure("recognize", *photos)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", PLAIN_TORCH, *photos], capture_output=True, check=True)
    theirs = time.perf_counter() - start
    title = f"`recognize` of {RECOGNISED_PHOTOS:,} photos / a plain PyTorch loop"
    yield title, f"{ours:.1f} / {theirs:.1f} s: {theirs / ours:.1f}×"


if __name__ == "__main__":
    run_sections(__doc__, {running: "grocery", recognize: "grocery"})
