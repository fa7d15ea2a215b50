"""The camera loop, on a video file, a mock USB camera and a mock network camera."""

import queue
import threading
import time
from contextlib import closing, contextmanager
from functools import partial

import cv2
import numpy as np
import pytest

from hardware.cameras.camera import WHOLE_PICTURE, Camera, ExposureLock, FrameMonitor
from hardware.cameras.opencv_source import UsbCamera, open_source
from hardware.cameras.source import CameraError, CameraFault
from testkit.mocks.cables import TcpCable
from testkit.mocks.cameras import MockCapture, RtspCamera


@contextmanager
def running_camera(connect, platter=WHOLE_PICTURE):
    """Run a camera over an empty platter, and give it with the queue of its faults."""
    camera = Camera(connect, platter)
    faults = queue.SimpleQueue()
    stop = threading.Event()
    thread = threading.Thread(target=camera.run, args=(lambda: True, faults.put, stop))
    thread.start()
    try:
        yield camera, faults
    finally:
        stop.set()
        thread.join()


def write_video(path):
    """Write a video that is red on the platter, and blue around it."""
    frame = np.full((120, 160, 3), (255, 0, 0), np.uint8)
    frame[16:104, 32:128] = (0, 0, 255)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 120))
    for _ in range(3):
        writer.write(frame)
    writer.release()


def wait_for_frame(camera):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        if frame := camera.newest():
            return frame
        time.sleep(0.01)
    pytest.fail("no frame came")


def test_a_frame_is_the_platter_in_rgb_and_newer_than_the_request(tmp_path):
    write_video(tmp_path / "a.avi")
    with running_camera(partial(open_source, str(tmp_path / "a.avi")), (0.25, 0.2, 0.75, 0.8)) as (camera, _):
        wait_for_frame(camera)
        for _ in range(5):
            asked = time.monotonic()
            frame = camera.first_after(asked)
            assert frame.taken > asked
    assert frame.pixels.shape == (72, 80, 3)
    assert frame.pixels[..., 0].min() > 200 > 50 > frame.pixels[..., 2].max()


def test_a_missing_camera_blocks_nothing_and_is_found_when_it_comes(tmp_path):
    with running_camera(partial(open_source, str(tmp_path / "a.avi"))) as (camera, faults):
        assert "cannot be opened" in faults.get(timeout=10)
        assert camera.first_after(0) is None
        write_video(tmp_path / "b.avi")
        (tmp_path / "b.avi").rename(tmp_path / "a.avi")
        assert wait_for_frame(camera).pixels.shape == (120, 160, 3)


def test_an_rtsp_camera_is_lost_and_found():
    with closing(TcpCable(RtspCamera().exchange)) as cable:
        url = f"rtsp://admin:secret@127.0.0.1:{cable.port}/platter"
        with running_camera(partial(open_source, url)) as (camera, faults):
            red, green, _ = wait_for_frame(camera).pixels.mean(axis=(0, 1))
            assert red > 200 > 50 > green
            cable.close()
            assert "secret" not in faults.get(timeout=10) + faults.get(timeout=10)
            assert camera.newest() is None
            cable.exchange = RtspCamera().exchange
            cable.plug_in()
            assert wait_for_frame(camera).pixels.shape == (48, 64, 3)


@pytest.mark.parametrize("forgets_format", [False, True])
def test_a_usb_camera_gives_mjpg_in_whichever_order_it_must_be_asked(forgets_format):
    assert UsbCamera(MockCapture(forgets_format)).description == "1280×720 MJPG"


@pytest.mark.parametrize(("fault", "words"), [("frozen", "frozen"), ("black", "black"), ("unplugged", "no picture")])
@pytest.mark.slow
def test_a_usb_camera_reports_its_fault_and_recovers(fault, words):
    capture = MockCapture()
    with running_camera(partial(UsbCamera, capture)) as (camera, faults):
        wait_for_frame(camera)
        capture.fault = fault
        assert words in faults.get(timeout=10)
        assert camera.newest() is None
        capture.fault = None
        assert wait_for_frame(camera).pixels.mean() > 100


def test_dark_goods_on_a_lit_platter_and_a_still_video_are_no_fault():
    monitor = FrameMonitor(frozen_timeout=None)
    aubergine = np.zeros((480, 640, 3), np.uint8)
    aubergine[:30] = 150
    assert all(monitor.is_usable(aubergine, second) for second in range(30))


@pytest.mark.parametrize(("level", "fault"), [(0, CameraFault.BLACK), (150, CameraFault.FROZEN)])
def test_a_picture_that_stays_the_same_raises_its_fault(level, fault):
    monitor = FrameMonitor(frozen_timeout=2)
    picture = np.full((48, 64, 3), level, np.uint8)
    monitor.is_usable(picture, now=0)
    with pytest.raises(CameraError) as raised:
        monitor.is_usable(picture, now=3)
    assert raised.value.fault is fault


def run_lock(capture, lock, start, end, is_empty=True):
    """Show the lock ten frames a second from `start` to `end`, and return the names of what is then locked."""
    for tenth in range(start * 10, end * 10):
        lock.update(capture.picture(), is_empty, tenth / 10)
    return [control.name for control in lock.locked]


def test_exposure_and_white_balance_lock_on_the_empty_platter_and_follow_the_light():
    capture = MockCapture()
    lock = ExposureLock(UsbCamera(capture).controls)
    assert run_lock(capture, lock, 0, 10, is_empty=False) == []
    assert run_lock(capture, lock, 10, 20) == ["exposure", "white balance"]
    assert (capture.get(cv2.CAP_PROP_AUTO_EXPOSURE), capture.get(cv2.CAP_PROP_AUTO_WB)) == (1, 0)
    capture.light = 0.5
    assert capture.picture().mean() < 70
    assert run_lock(capture, lock, 20, 40) == ["exposure", "white balance"]
    assert capture.picture().mean() > 110


def test_a_lock_that_spoils_the_picture_is_undone():
    capture = MockCapture(misreports_exposure=True)
    assert run_lock(capture, ExposureLock(UsbCamera(capture).controls), 0, 10) == ["white balance"]
    assert capture.picture().mean() > 110


def test_few_frames_are_decoded_while_the_platter_is_empty():
    capture = MockCapture()
    with running_camera(partial(UsbCamera, capture)) as (camera, _):
        wait_for_frame(camera)
        start = time.monotonic()
        time.sleep(0.7)
        assert capture.decoded_frames < 3 + (time.monotonic() - start) / 0.3
        assert camera.newest()
