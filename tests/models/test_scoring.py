"""What the scoring formula guarantees, whatever the evidence."""

from dataclasses import replace

import numpy as np
import pytest

from models.classifier.scoring import Evidence, ImageTextEvidence, log_probabilities

KINDS = np.array([0, 1, 0, 2, 0, 1, 3])


def random_evidence(rng, has_second_network):
    """Return evidence in which some appearances are taught, and the first is not."""
    is_taught = rng.random(len(KINDS)) < 0.3
    is_taught[0] = False
    image_text = ImageTextEvidence(
        cosines=rng.uniform(0, 0.15, len(KINDS)),
        other_cosines=rng.uniform(0, 0.15, 5),
        is_taught=is_taught,
        similarity=rng.uniform(-1, 1, len(KINDS)),
    )
    return Evidence(
        kinds=KINDS,
        has_classes=KINDS < 3,
        p_classes=np.where(KINDS < 3, rng.dirichlet(np.full(len(KINDS), 0.1)), 0),
        p_produce=rng.random(1),
        p_film=rng.random(1) / 100,
        is_taught=is_taught,
        similarity=rng.uniform(-1, 1, len(KINDS)),
        image_text=image_text if has_second_network else None,
    )


@pytest.mark.parametrize("has_second_network", [False, True])
def test_any_photos_only_raise_a_product_and_its_kind_over_the_untaught(has_second_network):
    rng = np.random.default_rng(0)
    for _ in range(500):
        before = random_evidence(rng, has_second_network)
        is_taught = before.is_taught | (np.arange(len(KINDS)) == 0)
        image_text = before.image_text and replace(before.image_text, is_taught=is_taught)
        after = replace(before, is_taught=is_taught, image_text=image_text)
        p_before = np.exp(log_probabilities(before))
        p_after = np.exp(log_probabilities(after))

        untaught_siblings = (KINDS == 0) & ~is_taught
        assert all(p_after[0] / p_after[untaught_siblings] >= 0.999 * p_before[0] / p_before[untaught_siblings])
        untaught_kinds = np.bincount(KINDS, is_taught) == 0
        kinds_before = np.bincount(KINDS, p_before)
        kinds_after = np.bincount(KINDS, p_after)
        gains = kinds_after / kinds_before
        assert all(gains[0] >= 0.999 * gains[untaught_kinds])
        assert p_after.sum() <= 1.000001


def test_two_dozen_pears_do_not_outvote_a_likelier_quince():
    kinds = np.array([0] * 24 + [1])
    evidence = Evidence(
        kinds=kinds,
        has_classes=np.ones(25, bool),
        p_classes=np.where(kinds == 0, 0.1, 0.6),
        p_produce=np.array([0.9]),
        p_film=np.zeros(1),
        is_taught=np.zeros(25, bool),
        similarity=np.zeros(25),
    )
    p_pears, p_quince = np.bincount(kinds, np.exp(log_probabilities(evidence)))
    assert p_quince > p_pears
