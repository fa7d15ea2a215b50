"""The ways in which a disk damages a file. Each changes it in place."""

import os
import random


def overwrite(path, data, offset=None):
    """Write `data` over the file at `offset`, or in its middle."""
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 if offset is None else offset)
        file.write(data)


def flip_bit(path, offset=None):
    """Flip one bit of the byte at `offset`, or in the file's middle."""
    offset = path.stat().st_size // 2 if offset is None else offset
    with path.open("rb") as file:
        file.seek(offset)
        (byte,) = file.read(1)
    overwrite(path, bytes([byte ^ 1]), offset)


DAMAGE = {
    "zeros": lambda path: overwrite(path, bytes(4096)),
    "0xFF": lambda path: overwrite(path, b"\xff" * 4096),
    "random": lambda path: overwrite(path, random.Random(0).randbytes(4096)),
    "one bit": flip_bit,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "empty": lambda path: os.truncate(path, 0),
    "deleted": lambda path: path.unlink(),
}
