"""Keeps on disk what is slow to work out from the table of kinds, as every command would do it again."""

import hashlib
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from models.cache import cache_folder, read_cached, write_cached

KEPT = 40  # files, half of which are checksums


@cache
def kinds_checksum() -> int:
    """An upgrade may match names differently."""
    files = sorted(each for pattern in ("*.py", "data/*.toml") for each in Path(__file__).parent.glob(pattern))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def load_or_compute(question: str, work_out: Callable[[], Any]) -> Any:
    """The answer is JSON. Without a cache that can be used, it is only slower."""
    name = hashlib.sha256(f"{kinds_checksum()} {question}".encode(errors="replace")).hexdigest()
    with suppress(OSError):
        if cached := read_cached(cache_folder() / "kinds" / name):
            return json.loads(cached)
    answer = work_out()
    with suppress(OSError):
        folder = cache_folder() / "kinds"
        write_cached(folder / name, json.dumps(answer).encode())
        for old in sorted(folder.glob("[!.]*"), key=lambda each: each.stat().st_mtime)[:-KEPT]:
            old.unlink()
    return answer
