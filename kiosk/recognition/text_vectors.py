"""The second network's vectors of texts. They are cached by text, in one file for all of a user's stores."""

import logging
from collections.abc import Collection
from contextlib import closing

import numpy as np

from kiosk.recognition.cache_database import CacheDatabase, fetch_verified, open_or_rebuild, with_checksum
from kiosk.recognition.progress import Progress, batched
from models.backbone import Floats
from models.siglip.encoders import embed_texts
from models.siglip.files import built_path

log = logging.getLogger(__name__)

CACHE_FILE = "texts.sqlite"
TEXTS_PER_COMMIT = 200  # an interrupted job goes on from its last commit


def load_text_vectors(texts: Collection[str], progress: Progress) -> dict[str, Floats]:
    """Return each text's vector, after making those that are not cached. Raise ModelError if that fails."""

    def load(database: CacheDatabase) -> dict[str, bytes]:
        stored = _read(database, texts)
        if missing := sorted(set(texts) - stored.keys()):
            stored |= _make(database, missing, progress)
        return stored

    stored = open_or_rebuild(built_path(CACHE_FILE), load)
    return {text: np.frombuffer(stored[text], np.float16).astype(np.float32) for text in texts}


def _read(database: CacheDatabase, texts: Collection[str]) -> dict[str, bytes]:
    with database.write() as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB, checksum INTEGER)")
    stored: dict[str, bytes] = {}
    with database.read() as connection:
        for text in texts:
            stored.update(fetch_verified(connection, "SELECT text, vector, checksum FROM vectors WHERE text = ?", text))
    return stored


def _make(database: CacheDatabase, texts: list[str], progress: Progress) -> dict[str, bytes]:
    log.info("The second network is reading %d new descriptions of products", len(texts))
    made: dict[str, bytes] = {}
    with closing(embed_texts(texts)) as vectors:
        for batch in batched(zip(texts, progress(vectors, len(texts)), strict=True), TEXTS_PER_COMMIT):
            blobs = {text: vector.astype(np.float16).tobytes() for text, vector in batch}
            rows = [with_checksum(text, blob) for text, blob in blobs.items()]
            with database.write() as connection:
                connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            made |= blobs
    return made
