"""Word vectors of the labels' names, from a small multilingual text model. Only training needs them."""

import hashlib
import logging
import os
from collections.abc import Sequence

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from models.backbone import Floats
from models.cache import cache_folder, read_cached, write_cached
from models.errors import ModelError
from models.pretrained import TEXT_REPOSITORY
from training.errors import TrainingProblem

log = logging.getLogger(__name__)

MAX_TOKENS = 32


def word_vectors(names: Sequence[str]) -> Floats:
    """Return a unit vector for each name. They are cached, so the text model is loaded only for new names."""
    cache_file = cache_folder() / "words"
    cached = read_cached(cache_file)
    vectors = load(cached) if cached else {}
    keys = [hashlib.sha256(name.casefold().encode()).hexdigest() for name in names]
    missing = {key: name.casefold() for key, name in zip(keys, names, strict=True) if key not in vectors}
    if missing:
        vectors |= zip(missing, _embed(list(missing.values())), strict=True)
        write_cached(cache_file, save(vectors))
    return np.stack([vectors[key] for key in keys])


def _embed(names: list[str]) -> Floats:
    """Run the text model, and pool each name's tokens."""
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    source = os.environ.get("GREENGROCER_TEXT_MODEL") or TEXT_REPOSITORY
    log.info("Reading the names with %s", source)
    disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        tokeniser = AutoTokenizer.from_pretrained(source)
        model = AutoModel.from_pretrained(source, use_safetensors=True)
    except (OSError, ValueError, SafetensorError) as error:
        first_line, _, _ = str(error).strip().partition("\n")
        url = f"https://huggingface.co/{TEXT_REPOSITORY}"
        raise ModelError(TrainingProblem.NO_TEXT_MODEL, cause=first_line, url=url) from None
    tokens = tokeniser(names, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
    with torch.no_grad():
        summed = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(summed).numpy()
