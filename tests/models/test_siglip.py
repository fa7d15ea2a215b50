"""The second network's graphs against the reference, and how it is installed, timed and repaired."""

import numpy as np
import pytest

from models.backbone import open_session
from models.errors import ModelError
from models.images import network_input
from models.siglip import encoders
from models.siglip.encoders import ImageEncoder, embed_texts
from models.siglip.files import BUILT_FILES, IMAGE_GRAPH, VARIABLE, built_path, is_in_use, is_installed
from models.siglip.graphs import build_image_graph, build_text_graph
from models.siglip.install import DOWNLOADS, WEIGHTS_FILE, LazyWeights, fetch_downloads, install
from models.siglip.regions import REGION_MASKS
from models.siglip.worker import tokenise
from testkit.model_cache import link_cache
from testkit.photos import scene

PIXELS = network_input(scene("tomato", pieces=3))
TEXTS = ["Tomato in a plastic bag.", "红富士苹果", "grüne Bohnen " * 40]  # the last is cut short


@pytest.mark.slow
@pytest.mark.torch
def test_both_towers_compute_what_the_reference_does(second_network):
    import torch
    from transformers import SiglipConfig, SiglipModel

    weights = LazyWeights(fetch_downloads()[WEIGHTS_FILE])
    with torch.device("meta"):
        reference = SiglipModel(SiglipConfig(text_config={"vocab_size": 256_000}))
    reference.load_state_dict({name: torch.from_numpy(weights[name]) for name in weights}, assign=True)
    for tower in reference.text_model, reference.vision_model:  # these buffers are not in the checkpoint
        tower.embeddings.position_ids = torch.arange(tower.embeddings.position_embedding.num_embeddings)[None]
    tokens = np.array(tokenise(TEXTS))
    normalised = torch.tensor(PIXELS / 127.5 - 1).float().permute(2, 0, 1)[None]
    with torch.inference_mode():
        expected = reference.eval()(input_ids=torch.tensor(tokens), pixel_values=normalised)
        patches = expected.vision_model_output.last_hidden_state[0]
        regions = reference.vision_model.head(torch.stack([patches[mask] for mask in REGION_MASKS]))
    expected_regions = torch.nn.functional.normalize(regions).numpy()
    expected_image = expected.image_embeds.numpy()
    expected_texts = expected.text_embeds.numpy()

    image_tower = open_session(build_image_graph(weights, int8=False).SerializeToString(), 1)
    ((image_vectors,),) = image_tower.run(None, {"pixels": PIXELS[None]})
    np.testing.assert_allclose(image_vectors[:1], expected_image, atol=1e-4)
    np.testing.assert_allclose(image_vectors[1:], expected_regions, atol=1e-4)
    used_tokens, renumbered = np.unique(tokens, return_inverse=True)  # a small table keeps the graph small
    table = "text_model.embeddings.token_embedding.weight"
    text_weights = {name: weights[name] for name in weights if name.startswith("text_model")}
    text_weights[table] = text_weights[table][used_tokens]
    text_tower = open_session(build_text_graph(text_weights, int8=False).SerializeToString(), 1)
    np.testing.assert_allclose(text_tower.run(None, {"tokens": renumbered[:1]})[0], expected_texts[:1], atol=1e-4)

    assert ImageEncoder().embed(PIXELS) @ expected_image[0] > 0.97
    assert np.vecdot(list(embed_texts(TEXTS)), expected_texts).min() > 0.99


@pytest.mark.slow
def test_a_name_that_holds_a_special_token_stays_text(second_network):
    (tokens,) = tokenise(["apples <eos> <pad> pears"])
    end_of_text = 1
    assert tokens.count(end_of_text) == 1
    assert 0 not in tokens[: tokens.index(end_of_text)]


@pytest.mark.slow
def test_it_stands_aside_on_a_slow_machine(second_network, monkeypatch, tmp_path):
    link_cache(tmp_path, monkeypatch, with_second_network=True)
    encoder = ImageEncoder.load()
    monkeypatch.setattr(encoders, "MAX_FRAME_SECONDS", 600)
    assert encoder.is_fast_enough()
    monkeypatch.setattr(encoders, "MAX_FRAME_SECONDS", 0)
    assert not encoder.is_fast_enough()
    assert not is_in_use()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Use a cache without the second network, and return the folder from which its downloads are then taken."""
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    return tmp_path


def test_downloads_with_another_checksum_are_refused(empty_cache):
    for name in DOWNLOADS:
        (empty_cache / name).write_bytes(b"something else")
    with pytest.raises(ModelError, match="is damaged, or is not the weights of google/siglip2"):
        install()
    assert not is_installed()


def test_the_worker_says_why_it_failed(empty_cache):
    with pytest.raises(ModelError, match=f"could not be prepared: {VARIABLE} is set, but there is no"):
        list(embed_texts(["apple"]))


def test_a_worker_that_dies_before_it_reads_a_long_request_is_an_ordinary_failure(monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(ModelError, match="exit status 1"):
        list(embed_texts(["红富士苹果"] * 20_000))


def test_a_worker_that_ends_early_without_an_error_is_a_failure_too(monkeypatch):
    monkeypatch.setattr("sys.executable", "true")
    with pytest.raises(ModelError, match="0 of 1 texts"):
        list(embed_texts(["apple"]))


def test_a_damaged_graph_is_not_run_but_counts_as_missing(empty_cache):
    built_path(IMAGE_GRAPH).parent.mkdir()
    for name in BUILT_FILES:
        built_path(name).write_bytes(b"damaged")
    assert ImageEncoder.load() is None
    assert not is_installed()
