"""The installed program as a shop runs it: its start, its memory, its idle load, and `recognize` beside PyTorch."""

import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.cli_store import PROGRAM, create_large_store
from benchmarks.harness import run_sections
from kiosk.recognition.folders import find_photos
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import Zpl
from testkit.mocks.scales import MockScale
from testkit.products import with_settings

Rows = Iterator[tuple[str, str]]

STARTS, IDLE_SECONDS, SALES, PHOTOS = 5, 30, 10, 1000
PLAIN_TORCH = """
import sys, timm, torch
from PIL import Image
from safetensors.torch import load_file
from models.pretrained import pretrained_weights

network = timm.create_model("convnext_tiny.fb_in22k").eval()
network.load_state_dict(load_file(pretrained_weights()))
transform = timm.data.create_transform(**timm.data.resolve_data_config(model=network))
with torch.inference_mode():
    for path in sys.argv[1:]:
        print(path, network(transform(Image.open(path).convert("RGB"))[None]).topk(4).indices.tolist())
"""


def film(path: Path, photo: Path) -> None:
    """A real photo with a sensor's noise, since a plain picture would be cheap to decode."""
    picture = cv2.resize(cv2.imread(str(photo)), (1280, 720)).astype(np.int16)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 720))
    for seed in range(45):
        video.write(np.clip(picture + np.random.default_rng(seed).normal(0, 4, picture.shape), 0, 255).astype(np.uint8))
    video.release()


@contextmanager
def started(store: Path, scratch: Path) -> Iterator[tuple[subprocess.Popen, float, float]]:
    """With the seconds until it shows its screen, and until it recognises too."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        (address := scratch / "notify").unlink(missing_ok=True)
        systemd.bind(str(address))
        start, environment = time.perf_counter(), os.environ | {"NOTIFY_SOCKET": str(address)}
        with subprocess.Popen([PROGRAM, "run", "--store", store], env=environment, stderr=subprocess.PIPE) as kiosk:
            try:
                systemd.recv(100)
                shown = time.perf_counter() - start
                next(line for line in kiosk.stderr if line.startswith(b"Recognition runs"))
                yield kiosk, shown, time.perf_counter() - start
            finally:
                kiosk.terminate()


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


def running(data: Path, scratch: Path) -> Rows:
    shop, scale, printer = create_large_store(scratch / "store", 2500), MockScale("st-gs"), Zpl()
    film(scratch / "camera.avi", find_photos(data / "grocery/val")[0])
    spoken = [0.0]

    def ten_a_second(received: bytes) -> bytes:
        if is_due := time.monotonic() - spoken[0] > 0.095:
            spoken[0] = time.monotonic()
        return scale.exchange(received) * is_due

    with ExitStack() as stack:
        port = stack.enter_context(closing(PtyCable(ten_a_second, scratch / "tty"))).path
        address = f"127.0.0.1:{stack.enter_context(closing(TcpCable(printer.exchange))).port}"
        camera = {"source": str(scratch / "camera.avi"), "platter": [0.17, 0, 0.83, 1]}
        wired = with_settings(
            scale={"port": str(port)}, printer={"address": address}, camera=camera, screen={"sound": False}
        )
        (file := shop.folder / "settings.toml").write_text(wired(file.read_text()))
        with closing(Store(shop.folder)) as store:
            set_pin(store, "1234")
        starts = []
        for _ in range(STARTS + 1):
            with started(shop.folder, scratch) as (_, *seconds):
                starts.append(seconds)
        yield (
            "Start until the screen shows / until it recognises",
            "{:.2f} / {:.2f} s".format(*map(median, zip(*starts[1:], strict=True))),
        )
        with started(shop.folder, scratch) as (kiosk, *_):
            time.sleep(5)
            for sale in range(1, SALES + 1):
                scale.kilograms = f"{sale / 10:.3f}"
                while len(printer.printed) < sale:
                    subprocess.run(["xdotool", "sleep", "0.7", "key", "F1"], check=True)
                scale.kilograms = "0.000"
                time.sleep(0.5)
            time.sleep(6)
            before = cpu_seconds(kiosk.pid)
            time.sleep(IDLE_SECONDS)
            yield "Idle, of one core", f"{(cpu_seconds(kiosk.pid) - before) / IDLE_SECONDS:.1%}"
            status = dict(line.split(":") for line in Path(f"/proc/{kiosk.pid}/status").read_text().splitlines())
            sizes = (int(status[name].split()[0]) // 1024 for name in ("VmRSS", "VmHWM"))
            yield f"Resident memory after {SALES} sales / at its peak", "{} / {} MB".format(*sizes)


def recognize(data: Path, scratch: Path) -> Rows:
    shop, photos = (
        create_large_store(scratch / "store", 2500),
        random.Random(0).sample(find_photos(data / "grocery"), PHOTOS),
    )
    ours, start = shop.measure("recognize", *photos)[0], time.perf_counter()
    subprocess.run([sys.executable, "-c", PLAIN_TORCH, *photos], capture_output=True, check=True)
    theirs = time.perf_counter() - start
    yield (
        f"`recognize` of {PHOTOS:,} photos / a plain PyTorch loop",
        f"{ours:.1f} / {theirs:.1f} s: {theirs / ours:.1f}×",
    )


if __name__ == "__main__":
    run_sections(__doc__, {running: "grocery", recognize: "grocery"})
