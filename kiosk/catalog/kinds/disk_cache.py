"""Cache on disk what is slow to compute from the table of kinds, since every command would compute it again."""

import hashlib
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from models.cache import cache_folder, read_cached, write_cached

MAX_FILES = 40  # half of them are checksums


@cache
def kinds_checksum() -> int:
    """Return a checksum of this package's code and data, which changes if an upgrade may match names differently."""
    package = Path(__file__).parent
    files = sorted([*package.glob("*.py"), *package.glob("data/*.toml")])
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def load_or_compute(key: str, compute: Callable[[], Any]) -> Any:
    """Return the JSON value that is cached under a key, or compute and cache it. An unusable cache only costs time."""
    name = hashlib.sha256(f"{kinds_checksum()} {key}".encode(errors="replace")).hexdigest()
    with suppress(OSError):
        if cached := read_cached(cache_folder() / "kinds" / name):
            return json.loads(cached)
    value = compute()
    with suppress(OSError):
        folder = cache_folder() / "kinds"
        write_cached(folder / name, json.dumps(value).encode())
        oldest_first = sorted(folder.glob("[!.]*"), key=lambda file: file.stat().st_mtime)
        for file in oldest_first[:-MAX_FILES]:
            file.unlink()
    return value
