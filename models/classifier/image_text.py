"""A store's classifier on the second network, and the prompts that describe goods to that network.

It draws the same two kinds of evidence as `classifier`:

- By name. An appearance's text vector is the weighted mean of those of its prompts.
- By photos. Pictures are compared by their *profile*: their cosines with the text vectors of all kinds of produce.
  That leaves out the platter and the light, which make up most of a picture's own vector.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.backbone import Floats
from models.classifier.classifier import Classifier, Prompts
from models.classifier.descriptors import Moments, round_to_bytes
from models.classifier.lda import Lda, fit_lda
from models.classifier.scoring import ImageTextEvidence
from models.siglip.files import VECTOR_LENGTH

TextVectors = Mapping[str, Floats]  # by text

BAGGED = "{} in a plastic bag."  # this is the best prompt for loose goods too
NAME_WEIGHT = 0.25  # a shop's own name says less than the kind's, as it is often a brand or a place

# What else may lie on a platter. A product of one of these sorts still wins, since its own name fits better.
OTHER_THINGS = (
    *("an empty tray", "an empty plate", "an empty plastic bag", "an empty jar", "a plastic box"),
    *("a hand", "a person", "a phone", "a wallet", "keys", "a toy", "paper", "clothes"),
    *("a carton", "a bottle", "a can", "a packet of snacks"),
    *("bread", "a cake", "a pastry", "biscuits", "sweets", "cheese", "eggs", "raw meat", "fish", "a cooked meal"),
)


def name_prompts(name: str) -> dict[str, float]:
    """Return the prompts for a product's name, in any language."""
    words = " ".join(name.replace("-", " ").replace("_", " ").split())
    return dict.fromkeys([BAGGED.format(words), words], NAME_WEIGHT)


def kind_prompts(english: str, translations: Sequence[str]) -> dict[str, float]:
    """Return the prompts for a kind. Its names in other languages settle those with two meanings, such as "orange"."""
    bagged = [BAGGED.format(name) for name in (english, *translations)]
    return dict.fromkeys([*bagged, f"fresh {english}"], 1.0)


def required_texts(classifier: Classifier, kind_names: Sequence[str]) -> set[str]:
    """Return the texts whose vectors `fit_image_text` needs."""
    texts = {BAGGED.format(name) for name in kind_names}
    return texts.union(*classifier.prompts, *map(name_prompts, OTHER_THINGS))


def mean_vector(prompts: Prompts, vectors: TextVectors) -> Floats:
    """Return the weighted mean of those prompts' vectors that are known, at length 1."""
    total = np.zeros(VECTOR_LENGTH, np.float32)
    for text in prompts:
        if text in vectors:
            total += prompts[text] * vectors[text]
    return total / (np.linalg.norm(total) or 1)


@dataclass(frozen=True, eq=False)
class ImageTextClassifier:
    """A fitted classifier, for the appearances of one `Classifier`."""

    text_vectors: Floats  # of each appearance
    other_vectors: Floats  # of OTHER_THINGS
    projection: Floats  # from a descriptor to its profile
    lda: Lda

    def evidence(self, image_vector: Floats) -> ImageTextEvidence:
        """Return what the names and the taught photos say of a picture."""
        # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
        profile = np.vecdot(self.projection, round_to_bytes(image_vector).astype(np.float32))
        return ImageTextEvidence(
            cosines=np.vecdot(self.text_vectors, image_vector),
            other_cosines=np.vecdot(self.other_vectors, image_vector),
            is_taught=self.lda.photos > 0,
            similarity=self.lda.similarity(profile),
        )


def fit_image_text(
    classifier: Classifier, kind_names: Sequence[str], vectors: TextVectors, moments: Moments
) -> ImageTextClassifier:
    """Fit a classifier to the running sums of the second network's descriptors. This is a pure function.

    `kind_names` are the English names of all kinds of produce, on sale or not. `vectors` may lack the prompts of a new
    product, which is then known by those that it has, or not at all.
    """
    kind_vectors = np.array([vectors[BAGGED.format(name)] for name in kind_names])
    projection = kind_vectors - kind_vectors.mean(0)
    return ImageTextClassifier(
        text_vectors=np.array([mean_vector(prompts, vectors) for prompts in classifier.prompts]),
        other_vectors=np.array([mean_vector(name_prompts(thing), vectors) for thing in OTHER_THINGS]),
        projection=projection,
        lda=fit_lda(classifier.products, moments, projection=projection),
    )
