"""Runs the second network's two towers: the image tower in this process, and the text tower in a worker process."""

import json
import subprocess
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, cast

import numpy as np

from models.backbone import THREADS, Floats, open_session
from models.cache import delete_cached, is_intact
from models.errors import ModelError, ModelProblem
from models.images import INPUT_SIZE, Pixels, network_input
from models.siglip.files import IMAGE_GRAPH, TOO_SLOW_FILE, VECTOR_LENGTH, built_path, is_installed

VECTOR_BYTES = VECTOR_LENGTH * np.float32().itemsize
MAX_FRAME_SECONDS = 0.5  # a weight settles in about this time, and the tiles should not come much later
TIMED_FRAMES = 3


class ImageEncoder:
    """The loaded image tower. Threads may share it, and `threads` work on each picture."""

    def __init__(self, threads: int = THREADS) -> None:
        self._threads = threads
        self._session = open_session(built_path(IMAGE_GRAPH), threads)

    @classmethod
    def load(cls, threads: int = THREADS) -> "ImageEncoder | None":
        """Return the encoder, or None if it is not installed. A damaged graph is deleted, to be installed again."""
        if not is_installed():
            return None
        try:
            if is_intact(built_path(IMAGE_GRAPH)):
                return cls(threads)
            delete_cached(built_path(IMAGE_GRAPH))
        except Exception as error:  # ONNX Runtime's errors share no other base
            first_line = str(error).strip().partition("\n")[0]
            raise ModelError(ModelProblem.SECOND_NETWORK_FAILED, cause=first_line) from None
        return None

    def embed(self, pixels: Pixels) -> Floats:
        """Return the vector of a picture of any size."""
        vector, _region_vectors = self.embed_with_regions(pixels)
        return vector

    def embed_with_regions(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """Return the vector of a picture, and those of its regions, in the order of `REGION_MASKS`."""
        (vectors,) = self._session.run(None, {"pixels": network_input(pixels)[None]})
        return vectors[0, 0], vectors[0, 1:]

    def time_frame(self) -> float:
        """Return the seconds that a kiosk on this machine needs for one frame."""
        start = time.perf_counter()
        self.embed(np.zeros((INPUT_SIZE, INPUT_SIZE, 3), np.uint8))
        return (time.perf_counter() - start) * self._threads / THREADS

    def is_fast_enough(self) -> bool:
        """Return whether a shopper can wait for it. It has a few tries, as the machine may be busy for a moment."""
        is_fast = any(self.time_frame() <= MAX_FRAME_SECONDS for _ in range(TIMED_FRAMES))
        with suppress(OSError):  # the file only tells an import which products need photos
            if is_fast:
                built_path(TOO_SLOW_FILE).unlink(missing_ok=True)
            else:
                built_path(TOO_SLOW_FILE).touch()
        return is_fast


def embed_texts(texts: Sequence[str]) -> Generator[Floats]:
    """Yield the vector of each text. Closing the iterator stops the work."""
    count = 0
    with start_worker(texts) as worker:
        output = cast(IO[bytes], worker.stdout)
        while count < len(texts) and len(data := output.read(VECTOR_BYTES)) == VECTOR_BYTES:
            count += 1
            yield np.frombuffer(data, np.float32)
    if count < len(texts):
        raise ModelError(ModelProblem.SECOND_NETWORK_FAILED, cause=f"{count} of {len(texts)} texts were read")


@contextmanager
def start_worker(texts: Sequence[str] = ()) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `worker` on these texts. Raise ModelError if it fails, and kill it if the block raises."""
    command = [sys.executable, "-P", "-m", "models.siglip.worker"]
    pipe = subprocess.PIPE
    with ExitStack() as stack:
        try:
            errors = stack.enter_context(TemporaryFile())
            worker = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors))
        except OSError as error:
            raise ModelError(ModelProblem.SECOND_NETWORK_FAILED, cause=str(error)) from None
        stack.callback(worker.kill)
        # The pipe stays open, since the worker ends when it closes. If the worker has died, its errors say why.
        with suppress(BrokenPipeError), open(cast(IO[bytes], worker.stdin).fileno(), "wb", closefd=False) as requests:
            requests.write(json.dumps(list(texts)).encode() + b"\n")
        yield worker
        if worker.wait():
            errors.seek(0)
            lines = errors.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1] if lines else f"exit status {worker.returncode}"
            raise ModelError(ModelProblem.SECOND_NETWORK_FAILED, cause=cause)
