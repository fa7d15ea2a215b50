"""A store's classifier on the backbone, and the closed-form fit that makes one.

It draws two kinds of evidence from a picture:

- By name. Each appearance claims some of the backbone's 21,841 ImageNet classes, and gets their probability.
- By photos. Each appearance that has some gets the picture's similarity to them, as `lda` defines it.

`scoring` turns the evidence into probabilities.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from models.backbone import Embedding, Floats
from models.cache import is_intact, write_cached
from models.classifier.descriptors import Moments, make_descriptor
from models.classifier.lda import Lda, fit_lda
from models.classifier.scoring import Evidence

Prompts = Mapping[str, float]  # texts that describe something to the second network, each with its weight

# Plastic bag, cellophane, cling film, plastic wrap and plastic film, in the backbone's own classes.
FILM_ROWS = [9309, 5485, 10047, 9312, 6856]

FILE_FORMAT = "3"  # raise it when the fields or the prompts change; a cached classifier is then fitted again
_ARRAY_NAMES = ("kinds", "rows", "owners", "claims", "produce_rows")


@dataclass(frozen=True)
class Appearance:
    """One class of the recogniser: a product, or several that look the same."""

    products: tuple[str, ...]  # their codes
    class_claims: Mapping[int, float]  # the backbone's classes that show it, each with a claim from 0 to 1
    kind: str = ""  # what it shares with other varieties, such as "apple"; empty if it stands alone
    prompts: Prompts = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted classifier. The names of its arrays, and of those of `lda`, are the tensors' in its cached file."""

    products: tuple[tuple[str, ...], ...]  # the product codes of each appearance
    prompts: tuple[Prompts, ...]  # of each appearance
    kinds: NDArray[np.int64]  # of each appearance, numbered from 0

    # A sparse matrix: the appearance owners[i] gets claims[i] times the probability of the backbone's class rows[i].
    rows: NDArray[np.int64]
    owners: NDArray[np.int64]
    claims: Floats
    produce_rows: NDArray[np.int64]  # every class that is produce, on sale here or not

    lda: Lda
    similarity_offset: float = 0  # how much more similar a trained backbone finds unrelated goods; it is taken off

    @cached_property
    def known_products(self) -> frozenset[str]:
        """The products that it can recognise, by their classes or by photos."""
        return self._products_of(self.has_classes) | self.taught_products

    @cached_property
    def taught_products(self) -> frozenset[str]:
        """The products that have photos, their own or a look-alike's."""
        return self._products_of(self.lda.photos > 0)

    def _products_of(self, is_chosen: NDArray[np.bool_]) -> frozenset[str]:
        return frozenset().union(*compress(self.products, is_chosen))

    @cached_property
    def has_classes(self) -> NDArray[np.bool_]:
        """Whether each appearance claims any of the backbone's classes."""
        return np.bincount(self.owners, minlength=len(self.products)) > 0

    @cached_property
    def families(self) -> NDArray[np.int64]:
        """A number for each appearance, shared by those that claim the same classes. A family may span kinds."""
        # Connected components: the lowest number spreads from appearances to classes and back, until nothing changes.
        families = np.arange(len(self.products))
        while True:
            previous = families.copy()
            family_of_row = np.full(self.rows.max(initial=0) + 1, len(families))
            np.minimum.at(family_of_row, self.rows, families[self.owners])
            np.minimum.at(families, self.owners, family_of_row[self.rows])
            if (families == previous).all():
                return families

    def same_appearance(self, product: str) -> tuple[str, ...]:
        """Return the products that look like this one, itself among them. There are none if it is not on sale."""
        return next((codes for codes in self.products if product in codes), ())

    def evidence(self, embedding: Embedding) -> Evidence:
        """Return what the backbone's classes and the taught photos say of a picture."""
        probabilities = np.exp(embedding.logits - embedding.logits.max())
        probabilities /= probabilities.sum()
        is_taught = self.lda.photos > 0
        similarity = self.lda.similarity(make_descriptor(embedding.feature, embedding.mid_features))
        similarity[is_taught] -= self.similarity_offset
        return Evidence(
            kinds=self.kinds,
            has_classes=self.has_classes,
            p_classes=np.bincount(self.owners, probabilities[self.rows] * self.claims, len(self.products)),
            p_produce=probabilities[self.produce_rows].sum(keepdims=True),
            p_film=probabilities[FILM_ROWS].sum(keepdims=True),
            is_taught=is_taught,
            similarity=similarity,
        )

    def save(self, path: Path, fingerprint: str) -> bool:
        """Save it to a cache, with the fingerprint of what it was fitted to. Return whether that worked."""
        tensors = dict(vars(self.lda))
        for name in _ARRAY_NAMES:
            tensors[name] = getattr(self, name)
        metadata = {
            "format": FILE_FORMAT,
            "stamp": fingerprint,
            "products": json.dumps(self.products),
            "prompts": json.dumps(self.prompts),
            "similarity_offset": str(self.similarity_offset),
        }
        return write_cached(path, save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "tuple[Classifier, str] | None":
        """Return the saved classifier and its fingerprint, or None if the file is missing, damaged or outdated."""
        if not is_intact(path):
            return None
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            if metadata.get("format") != FILE_FORMAT:
                return None
            arrays = {name: file.get_tensor(name) for name in _ARRAY_NAMES}
            lda = Lda(**{array.name: file.get_tensor(array.name) for array in fields(Lda)})
        products = tuple(tuple(codes) for codes in json.loads(metadata["products"]))
        prompts = tuple(json.loads(metadata["prompts"]))
        offset = float(metadata["similarity_offset"])
        return cls(products=products, prompts=prompts, lda=lda, similarity_offset=offset, **arrays), metadata["stamp"]


def fit_classifier(
    appearances: Sequence[Appearance],
    produce_rows: Sequence[int],
    moments: Moments,
    shifts: Mapping[str, Floats] | None = None,
    similarity_offset: float = 0,
) -> Classifier:
    """Fit a classifier to the running sums of a store's photos. This is a pure function.

    `fit_lda` says what `shifts` are.
    """
    entries = []
    kind_numbers: dict[str | int, int] = {}
    kinds = []
    for owner, appearance in enumerate(appearances):
        entries += [(row, owner, claim) for row, claim in appearance.class_claims.items()]
        kinds.append(kind_numbers.setdefault(appearance.kind or owner, len(kind_numbers)))
    rows, owners, claims = np.array(entries).reshape(-1, 3).T
    products = tuple(appearance.products for appearance in appearances)
    return Classifier(
        products=products,
        prompts=tuple(appearance.prompts for appearance in appearances),
        kinds=np.array(kinds, np.int64),
        rows=rows.astype(np.int64),
        owners=owners.astype(np.int64),
        claims=claims.astype(np.float32),
        produce_rows=np.array(produce_rows, np.int64),
        lda=fit_lda(products, moments, shifts),
        similarity_offset=similarity_offset,
    )
