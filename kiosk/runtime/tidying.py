"""Keeps the memory of a kiosk that runs for months from creeping up."""

import ctypes
import gc
import sys
from collections.abc import Callable

from kiosk.runtime.supervisor import Job, Supervisor

INTERVAL = 120.0
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # of glibc's mallopt
LARGE = 8 * 2**20  # bytes; more than a camera's frame


def share_one_heap() -> None:
    """Otherwise glibc gives each thread a heap, which stays as large as it ever was."""
    if sys.platform == "linux":
        for setting in (M_ARENA_MAX, 1), (M_MMAP_THRESHOLD, LARGE), (M_TRIM_THRESHOLD, 2 * LARGE):
            ctypes.CDLL(None).mallopt(*setting)


def start_garbage_collection(supervisor: Supervisor, is_idle: Callable[[], bool]) -> None:
    """Collect in full only while nobody is at the screen, as it would be felt."""

    def collect() -> None:
        if is_idle():
            gc.collect()

    supervisor.poll(Job("Garbage collection"), collect, INTERVAL, delay=INTERVAL)
