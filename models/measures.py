"""How well a recogniser did on labelled photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from models.record import Figures


@dataclass
class Tally:
    """A class is whatever the caller names: a product, or an appearance."""

    photos: Counter[str] = field(default_factory=Counter)
    guessed: Counter[str] = field(default_factory=Counter)
    first: Counter[str] = field(default_factory=Counter)
    offered: Counter[str] = field(default_factory=Counter)

    def add(self, truth: str, tiles: Sequence[str]) -> None:
        self.photos[truth] += 1
        self.guessed.update(tiles[:1])
        self.first[truth] += truth in tiles[:1]
        self.offered[truth] += truth in tiles

    def precision(self, name: str) -> float:
        return self.first[name] / max(1, self.guessed[name])

    def recall(self, name: str) -> float:
        return self.first[name] / self.photos[name]

    def top4(self, name: str) -> float:
        return self.offered[name] / self.photos[name]

    def figures(self) -> Figures:
        return Figures(
            top1=self.first.total() / self.photos.total(),
            top4=self.offered.total() / self.photos.total(),
            precision=fmean(map(self.precision, self.photos)),
            recall=fmean(map(self.recall, self.photos)),
        )
