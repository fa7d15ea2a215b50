import numpy as np

from models.backbone import Embedding
from models.classifier.classifier import MIN_SHRINKAGE, HALF_SHRINKAGE_VIEWS, Appearance, fit_classifier
from models.classifier.descriptors import VIEWS_PER_PHOTO, Moments, make_descriptor

RANDOM = np.random.default_rng(0)


def embedding(look):
    feature, texture = (look + RANDOM.normal(size=(2, 768))).astype(np.float32)
    return Embedding(feature, texture, np.zeros(21_841, np.float32))


LOOKS = {code: RANDOM.normal(size=(2, 768)) for code in "abc"}
PHOTOS = [
    (
        code,
        np.stack(
            [make_descriptor(each.feature, each.mid_features) for each in map(embedding, [look] * VIEWS_PER_PHOTO)]
        ),
    )
    for code, look in LOOKS.items()
    for _ in range(100)
]


def test_sums_are_exact_in_any_order_and_at_the_extremes():
    loudest = [("a", np.full((VIEWS_PER_PHOTO, 1536), 127, np.int8))] * 600
    direct, roundabout = Moments(), Moments()
    direct.add(PHOTOS)
    roundabout.add(loudest + PHOTOS[::-1])
    roundabout.add(loudest, -1)
    assert np.array_equal(direct.scatter, roundabout.scatter)
    assert direct.photos == roundabout.photos
    assert all(np.array_equal(direct.sums[code], roundabout.sums[code]) for code in LOOKS)


def test_similarity_is_the_cosine_under_the_shrunk_covariance():
    moments = Moments()
    moments.add(PHOTOS)
    classifier = fit_classifier([Appearance((code,), {}) for code in LOOKS], [], moments)

    views = np.array([each for _, each in PHOTOS], float).reshape(len(LOOKS), -1, 1536)
    means = views.mean(1)
    residuals = (views - means[:, None]).reshape(-1, 1536)
    covariance = residuals.T @ residuals
    sphere = MIN_SHRINKAGE + (1 - MIN_SHRINKAGE) * HALF_SHRINKAGE_VIEWS / (HALF_SHRINKAGE_VIEWS + len(residuals))
    covariance = (1 - sphere) * covariance / covariance.diagonal().mean() + sphere * np.eye(1536)
    seen = embedding(LOOKS["b"])
    points = np.vstack([make_descriptor(seen.feature, seen.mid_features), means]) - classifier.centre
    products = points @ np.linalg.solve(covariance, points.T)
    expected = products[0, 1:] / np.sqrt(products[0, 0] * products.diagonal()[1:])
    np.testing.assert_allclose(classifier.evidence(seen).similarity, expected, atol=1e-3)
    assert expected.argmax() == 1
