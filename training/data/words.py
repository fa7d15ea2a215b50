"""Word vectors of labels' names, from a small multilingual text model. They are needed only while training."""

import hashlib
import logging
import os
from collections.abc import Sequence

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from models.backbone.session import Floats
from models.cache import cache_folder, read_cached, write_cached
from models.errors import ModelError
from models.pretrained import TEXT_REPOSITORY

log = logging.getLogger(__name__)


def word_vectors(names: Sequence[str]) -> Floats:
    """Of length one. They are cached, so the text model is loaded only for new names."""
    keys, file = [hashlib.sha256(name.casefold().encode()).hexdigest() for name in names], cache_folder() / "words"
    cached = read_cached(file)
    known = load(cached) if cached else {}
    if new := {key: name.casefold() for key, name in zip(keys, names, strict=True) if key not in known}:
        known |= zip(new, _embedded(list(new.values())), strict=True)
        write_cached(file, save(known))
    return np.stack([known[key] for key in keys])


def _embedded(names: list[str]) -> Floats:
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    source = os.environ.get("GREENGROCER_TEXT_MODEL") or TEXT_REPOSITORY
    log.info("Reading the names with %s", source)
    disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        tokeniser, model = (
            AutoTokenizer.from_pretrained(source),
            AutoModel.from_pretrained(source, use_safetensors=True),
        )
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"The text model could not be loaded: {cause}\nCheck the network, set HF_ENDPOINT to a mirror, set "
            f"GREENGROCER_TEXT_MODEL to a folder that holds https://huggingface.co/{TEXT_REPOSITORY}, "
            "or train with --heads 0."
        ) from None
    tokens = tokeniser(names, padding=True, truncation=True, max_length=32, return_tensors="pt")
    with torch.no_grad():
        summed = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(summed).numpy()
