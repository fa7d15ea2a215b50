"""Each formula of the three papers, on a case small enough to work by hand."""

import math

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from training.heads import base, hashing, ingredients, ssgrl  # noqa: E402


def tensor(*rows):
    return torch.tensor(rows, dtype=torch.float32)


def is_close(found, *expected):
    return torch.allclose(found, tensor(*expected).reshape(found.shape), atol=1e-4)


def with_weights(module, weight=1.0):
    for name, parameter in module.named_parameters():
        torch.nn.init.constant_(parameter, 0 if "bias" in name else weight)
    return module


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


# SSGRL


def test_co_occurrence_is_conditional_and_so_not_symmetric():
    labels = tensor([1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 1, 0])
    assert is_close(ssgrl.co_occurrence(labels), [0, 0.5, 0], [1, 0, 0], [0, 0, 0])


def test_semantic_decoupling_attends_by_each_labels_word():
    decoupling = with_weights(ssgrl.SemanticDecoupling(1, 1, 1))
    features, attention = decoupling(tensor([[0], [1]]), tensor([1], [-2]), torch.zeros(1, 2, 2))
    first = sigmoid(math.tanh(1))
    second = sigmoid(math.tanh(-2))
    assert is_close(attention, [1 - first, first], [1 - second, second])
    assert is_close(features, first, second)


def test_a_gated_step_takes_messages_in_both_directions_and_resets_before_its_product():
    step = with_weights(ssgrl.GatedStep(1))
    torch.nn.init.constant_(step.of_reset_state.bias, 0.5)
    found = step(tensor([[1], [-2]]), tensor([0, 0.5], [0.25, 0]))
    expected = []
    for state, message in (1, 0.5 * -2 + 0.25 * -2), (-2, 0.25 * 1 + 0.5 * 1):
        gate = sigmoid(message + state)
        expected.append((1 - gate) * state + gate * math.tanh(message + gate * state + 0.5))
    assert is_close(found, *expected)


def test_ssgrl_has_a_classifier_for_each_label_and_passes_messages_along_its_graph():
    torch.manual_seed(0)
    words = torch.randn(3, 4)
    grid = torch.randn(1, 7, 7, 768)
    network = ssgrl.Ssgrl(words, tensor([0, 1, 0], [1, 0, 0], [0, 0, 0]))
    before = network(grid)
    assert is_close(before["attention"].sum(-1), 1, 1, 1)
    network.words[0] *= -3
    assert (network(grid)["logits"] != before["logits"]).tolist() == [[True, True, False]]


# The ingredient model


def test_soft_assignment_and_residual_pooling():
    dictionary = ingredients.IngredientDictionary(2, 1)
    dictionary.centres.data = tensor([0], [1])
    assert is_close(dictionary(tensor([[0]]))[1], 0.8808, 0.1192)
    regions, assignment = dictionary(tensor([[0], [0.5]]))
    assert is_close(assignment[..., 1], 0.5, 0.5)
    assert is_close(regions, 1, -1)  # each mean lies between the centres


def test_regions_are_unit_vectors_whatever_the_order_of_positions():
    torch.manual_seed(0)
    dictionary = ingredients.IngredientDictionary(3, 5)
    positions = torch.randn(1, 49, 5)
    regions = dictionary(positions)[0]
    assert is_close(regions.norm(dim=-1), 1, 1, 1)
    assert torch.allclose(regions, dictionary(positions.flip(1))[0], atol=1e-5)


def test_an_occurrence_is_the_peak_of_the_blurred_map():
    maps = torch.zeros(1, 2, 49)
    maps[0, 0, 24] = 1  # one peak in the middle
    maps[0, 1] = 0.5  # flat
    assert is_close(ingredients.occurrence(maps), 1 / (1 + 2 * math.exp(-1 / 0.32)) ** 2, 0.5)


def test_the_u_shaped_prior_and_its_earth_movers_distance():
    prior = ingredients.u_shaped_quantiles(tensor(0.25, 1), 4)
    assert prior.T.tolist() == [[0, 0, 0, 1], [1, 1, 1, 1]]
    assert is_close(ingredients.shape_loss(prior.flip(0), prior), 0)
    assert is_close(ingredients.shape_loss(torch.full((4, 5), 1 / 5), torch.ones(4, 5)), math.log(5))


def test_the_word_graph_drops_negative_cosines_and_is_normalised():
    edge = math.sqrt(0.5)
    own = 1 / (1 + edge)
    other = edge / (1 + edge)
    assert is_close(
        ingredients.word_graph(tensor([2, 0], [1, 1], [-1, -1])), [own, other, 0], [other, own, 0], [0, 0, 1]
    )


def test_the_attention_map_weighs_the_assignment_maps():
    torch.manual_seed(0)
    words = torch.randn(4, 6).numpy()
    grid = torch.randn(2, 7, 7, 768)
    even = ingredients.IngredientModel(3, words, ingredients.Variant.REGIONS).eval()(grid)
    assert torch.allclose(even["attention"], torch.tensor(1 / 5))  # four ingredients and the background
    whole = ingredients.IngredientModel(3, words).eval()(grid)
    assert whole["attention"].std() > 0
    assert [tuple(whole[name].shape) for name in ("category", "logits", "assignment")] == [(2, 3), (2, 4), (2, 4, 49)]


def test_the_linear_classifier_of_dishes_divides_midway():
    weights, biases = ingredients.fit_linear_classifier(
        tensor([0, 1], [0, -1], [4, 1], [4, -1]), torch.tensor([0, 0, 1, 1])
    )
    scores = tensor([1.9, 5], [2.1, 5]) @ weights.T + biases
    assert scores.argmax(1).tolist() == [0, 1]


# Instance-aware hashing


def test_pyramid_pooling_takes_each_bins_maximum():
    pooling = hashing.PyramidPooling([hashing.Box(0, 0, 7, 7), hashing.Box(1, 2, 2, 2)], levels=(2, 1))
    assert is_close(pooling(torch.arange(49.0)[None, :, None]), [24, 27, 45, 48, 48], [9, 10, 16, 17, 17])


def test_instance_aware_codes_are_the_mean_kronecker_product():
    scores = tensor([[0.75, 0.25], [0.5, 0.5]]).log()
    assert is_close(hashing.instance_aware_codes(scores, tensor([[4, 0], [2, -2]])), [2, -0.5], [1, -0.5])


def test_the_softmax_loss_is_the_mean_over_a_pictures_labels():
    assert is_close(hashing.softmax_loss(tensor([0.5, 0.25, 0.25]).log(), tensor([1, 1, 0])), 1.5 * math.log(2))


def test_the_category_loss():
    # Photos 0 and 1 have the label. Hinges: 1 + 1 - 0.25 from the first, and from the second the same.
    assert is_close(hashing.category_loss(tensor([[0]], [[1]], [[0.5]]), tensor([1], [1], [0])), 1.75)


def test_the_semantic_loss():
    # From 0 and from 1, the other shares two labels and photo 2 one, so both weigh 2² - 2¹.
    labels = tensor([1, 1], [1, 1], [1, 0])
    hinges = (1 + 1 - 0.25), max(0, 1 + 1 - 2.25)
    assert is_close(hashing.semantic_loss(tensor([0], [1], [-0.5]), labels), sum(hinges) / 2)


# Metrics


def test_the_retrieval_metrics():
    stored = np.array([[1, 0, 0], [0, 0, 1], [1, 1, 0]], bool)  # they share 1, 0 and 2 labels with the query
    found = hashing.retrieval_metrics(np.array([[0, 1, 2]]), np.array([[1, 1, 0]], bool), stored)
    ndcg = (1 / math.log(2) + 3 / math.log(4)) / (3 / math.log(2) + 1 / math.log(3))
    assert found == pytest.approx({"ndcg": ndcg, "acg": 1, "map": (1 + 2 / 3) / 2, "weighted_map": 1})


def test_hamming_distances_compare_signs():
    assert hashing.hamming_distances(np.array([[1.0, -2, 3]]), np.array([[5.0, 1, -1], [1, -1, 1]])).tolist() == [
        [2, 0]
    ]


def test_the_multi_label_metrics():
    labels = np.array([[1, 0], [0, 1], [1, 0]], bool)
    scores = np.array([[3, 0], [2, 1], [1, -1]])
    assert ssgrl.mean_average_precision(scores, labels) == pytest.approx(((1 + 2 / 3) / 2 + 1) / 2)
    assert base.f1_scores(scores > 0, labels) == pytest.approx({"micro_f1": 6 / 7, "macro_f1": (0.8 + 1) / 2})
