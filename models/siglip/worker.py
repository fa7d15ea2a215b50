"""The process that installs the second network and runs its text tower.

Both take over half a gigabyte, which a process of their own gives back when it ends. It reads one line with a JSON
list of texts, installs whatever is missing, and writes each text's vector as float32. The last line of its standard
error says why it failed.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from models.backbone import Floats, open_session, parallel_map
from models.errors import ModelError
from models.siglip.files import TEXT_GRAPH, TEXT_LENGTH, TOKENIZER_FILE, built_path
from models.siglip.install import install

NICENESS = 10


def tokenise(texts: Sequence[str]) -> list[list[int]]:
    """Return each text's tokens as the network was trained on them: in lower case, and padded to its length."""
    tokenizer = Tokenizer.from_file(str(built_path(TOKENIZER_FILE)))
    tokenizer.enable_truncation(TEXT_LENGTH)
    tokenizer.encode_special_tokens = True  # a name that holds "<eos>" stays text
    return [tokenizer.encode(text.lower()).ids for text in texts]


def run_text_tower(texts: Sequence[str]) -> Iterator[Floats]:
    """Yield the vector of each text."""
    all_tokens = tokenise(texts)
    session = open_session(built_path(TEXT_GRAPH), threads=1)
    return parallel_map(lambda tokens: session.run(None, {"tokens": np.array([tokens])})[0][0], all_tokens)


def exit_with_parent() -> None:
    """Wait until the standard input closes, as it does if the parent is killed, and then exit."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    texts = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        install()
    except ModelError as error:
        sys.exit(str(error).partition("\n")[0])
    if texts:
        for vector in run_text_tower(texts):
            sys.stdout.buffer.write(vector.tobytes())
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
