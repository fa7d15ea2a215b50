"""The classifier's running sums and its LDA, on made-up descriptors."""

import numpy as np

from models.backbone import Embedding
from models.classifier.classifier import Appearance, Classifier, fit_classifier
from models.classifier.descriptors import DESCRIPTOR_LENGTH, VIEWS_PER_PHOTO, Moments, make_descriptor
from models.classifier.lda import HALF_SHRINKAGE_VIEWS, MIN_SHRINKAGE, fit_lda

RNG = np.random.default_rng(0)
MEANS = {code: RNG.normal(size=(2, 768)) for code in "abc"}  # of each product's feature and mid features


def random_embedding(code):
    feature, mid_features = (MEANS[code] + RNG.normal(size=(2, 768))).astype(np.float32)
    return Embedding(feature, mid_features, logits=np.zeros(21_841, np.float32))


def descriptor_of(embedding):
    return make_descriptor(embedding.feature, embedding.mid_features)


def random_views(code):
    return np.stack([descriptor_of(random_embedding(code)) for _ in range(VIEWS_PER_PHOTO)])


PHOTOS = [(code, random_views(code)) for code in np.repeat(list(MEANS), 100).tolist()]


def test_sums_are_exact_in_any_order_and_at_the_extremes():
    extreme_photos = [("a", np.full((VIEWS_PER_PHOTO, DESCRIPTOR_LENGTH), 127, np.int8))] * 600
    direct = Moments()
    direct.add(PHOTOS)
    indirect = Moments()
    indirect.add(extreme_photos + PHOTOS[::-1])
    indirect.remove(extreme_photos)
    assert np.array_equal(direct.scatter, indirect.scatter)
    assert direct.photos == indirect.photos
    assert all(np.array_equal(direct.sums[code], indirect.sums[code]) for code in MEANS)


def test_a_cached_classifier_of_another_format_counts_as_missing(tmp_path, monkeypatch):
    fit_classifier([Appearance(("a",), {})], [], Moments()).save(tmp_path / "classifier", "fingerprint")
    assert Classifier.load(tmp_path / "classifier")
    monkeypatch.setattr("models.classifier.classifier.FILE_FORMAT", "next")
    assert Classifier.load(tmp_path / "classifier") is None


def test_one_view_of_each_of_many_products_can_be_fitted():
    moments = Moments(views_per_photo=1)
    moments.add([(str(number), views[:1]) for number, (_code, views) in enumerate(PHOTOS)])
    lda = fit_lda([[code] for code in moments.photos], moments)
    assert lda.similarity(PHOTOS[7][1][0]).argmax() == 7


def test_similarity_is_the_cosine_under_the_shrunk_covariance():
    moments = Moments()
    moments.add(PHOTOS)
    classifier = fit_classifier([Appearance((code,), {}) for code in MEANS], [], moments)
    embedding = random_embedding("b")

    # The same again from the textbook formulas, in double precision.
    views_by_class = np.array([views for _, views in PHOTOS], float).reshape(len(MEANS), -1, DESCRIPTOR_LENGTH)
    means = views_by_class.mean(1)
    residuals = (views_by_class - means[:, None]).reshape(-1, DESCRIPTOR_LENGTH)
    within = residuals.T @ residuals
    shrinkage = MIN_SHRINKAGE + (1 - MIN_SHRINKAGE) * HALF_SHRINKAGE_VIEWS / (HALF_SHRINKAGE_VIEWS + len(residuals))
    covariance = (1 - shrinkage) * within / within.diagonal().mean() + shrinkage * np.eye(DESCRIPTOR_LENGTH)
    points = np.vstack([descriptor_of(embedding), means]) - classifier.lda.centre  # the picture first
    inner_products = points @ np.linalg.solve(covariance, points.T)
    lengths = np.sqrt(inner_products.diagonal())
    expected = inner_products[0, 1:] / (lengths[0] * lengths[1:])

    np.testing.assert_allclose(classifier.evidence(embedding).similarity, expected, atol=1e-3)
    assert expected.argmax() == 1
