import queue
import threading
import time
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np

from hardware.cameras.camera import Camera
from hardware.cameras.opencv_source import OpenCvSource


@contextmanager
def filming(path, region=(0, 0, 1, 1)):
    camera, faults, stop = Camera(partial(OpenCvSource, str(path)), region), queue.SimpleQueue(), threading.Event()
    thread = threading.Thread(target=camera.run, args=(faults.put, stop))
    thread.start()
    try:
        yield camera, faults
    finally:
        stop.set()
        thread.join()


def write_video(path):
    """Red on the platter, blue around it."""
    frame = np.full((120, 160, 3), (255, 0, 0), np.uint8)
    frame[16:104, 32:128] = (0, 0, 255)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 120))
    for _ in range(3):
        writer.write(frame)
    writer.release()


def first_frame(camera):
    deadline = time.monotonic() + 10
    while not (frame := camera.newest()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return frame


def test_gives_only_the_platter_in_rgb_and_never_a_frame_from_before_the_question(tmp_path):
    write_video(tmp_path / "a.avi")
    with filming(tmp_path / "a.avi", (0.25, 0.2, 0.75, 0.8)) as (camera, _):
        first_frame(camera)
        for _ in range(5):
            asked = time.monotonic()
            frame = camera.first_after(asked)
            assert frame.taken > asked
    assert frame.pixels.shape == (72, 80, 3)
    assert frame.pixels[..., 0].min() > 200 > 50 > frame.pixels[..., 2].max()


def test_a_missing_camera_holds_nobody_up_and_is_found_when_it_comes(tmp_path):
    with filming(tmp_path / "a.avi") as (camera, faults):
        assert "cannot be opened" in faults.get(timeout=10)
        assert camera.first_after(0) is None
        write_video(tmp_path / "b.avi")
        (tmp_path / "b.avi").rename(tmp_path / "a.avi")
        assert first_frame(camera).pixels.shape == (120, 160, 3)
