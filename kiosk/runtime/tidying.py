"""Collects garbage while nobody is at the screen."""

import gc
import threading
from collections.abc import Callable

INTERVAL = 120.0


def keep_tidy(is_idle: Callable[[], bool], stop: threading.Event) -> None:
    while not stop.wait(INTERVAL):
        if is_idle():
            gc.collect()
