"""Files that can be downloaded or built again, and the checksums that show when they must be.

Each cached file has its CRC-32 beside it, in NAME.crc32. A file that does not match counts as missing, so neither needs
to be synced to the disk, and the two need not change at the same moment.
"""

import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from models.files import atomic_write

log = logging.getLogger(__name__)

CHUNK_BYTES = 2**18


def cache_folder() -> Path:
    """Return the cache folder that all of a user's stores share."""
    folder = Path(os.environ.get("GREENGROCER_CACHE") or user_cache_path("greengrocer"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_intact(path: Path) -> bool:
    """Return whether a cached file is there, and matches its checksum."""
    try:
        return _checksum_file(path).read_bytes() == _checksum_of_file(path)
    except OSError:
        return False


def read_cached(path: Path) -> bytes | None:
    """Return a cached file's content, or None if it is missing or damaged."""
    try:
        data = path.read_bytes()
        checksum = _checksum_file(path).read_bytes()
    except OSError:
        return None
    return data if checksum == _checksum([data]) else None


def write_cached(path: Path, data: bytes) -> bool:
    """Save a file to a cache, and return whether that worked. The caller can do without, as on a full disk."""
    try:
        with create_cached(path) as temp:
            temp.write_bytes(data)
    except OSError as error:
        log.debug("%s was not saved: %s", path, error)
        return False
    return True


@contextmanager
def create_cached(path: Path) -> Iterator[Path]:
    """Yield an empty file to fill, which then takes the place of `path` and gets its checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, durable=False) as temp:
        yield temp
        # The checksum goes first, for readers that watch the file's time.
        with atomic_write(_checksum_file(path), durable=False) as temp_checksum:
            temp_checksum.write_bytes(_checksum_of_file(temp))


def delete_cached(path: Path) -> None:
    """Delete a cached file and its checksum."""
    path.unlink(missing_ok=True)
    _checksum_file(path).unlink(missing_ok=True)


def file_fingerprint(path: Path) -> str:
    """Return a text that differs after any write to a file, and is empty if the file is missing."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc32")


def _checksum_of_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return _checksum(iter(partial(file.read, CHUNK_BYTES), b""))


def _checksum(chunks: Iterable[bytes]) -> bytes:
    crc = 0
    for chunk in chunks:
        crc = zlib.crc32(chunk, crc)
    return b"%08x\n" % crc
