"""Puts a training's record into words and lists for staff. The HTML report and the staff screens both show them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from kiosk.catalog.appearances import compute_coverage
from kiosk.messages import LazyString, _, ngettext
from kiosk.recognition.live_model import count_known_photos
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store
from models.training_record import (
    Comparison,
    GateCheck,
    GateFailure,
    GateResult,
    HeadsRecord,
    ProductResult,
    TrainingRecord,
)

GOOD_RECALL = 0.8
MIN_PHOTOS_TO_SCORE = 3  # the training holds out no photo of a product with fewer
MAX_PHOTOS_SHOWN = 3
MAX_LOOK_ALIKES_NAMED = 3
MAX_NAMES_LISTED = 12

_CHECK_TITLES = {
    GateCheck.BAGGED: _("Right kind, in a simulated bag"),
    GateCheck.WITHOUT_PHOTOS: _("Right kind, by the name alone"),
    GateCheck.UNLABELLED: _("Same kind as both networks, on photos of sales"),
}
_CHECK_FAILURES = {
    GateFailure.WORSE_IN_BAGS: _("It recognises goods in a bag less often than the previous model."),
    GateFailure.WORSE_WITHOUT_PHOTOS: _("It recognises products without photos less often than the original model."),
    GateFailure.WORSE_ON_UNLABELLED: _("It does worse than the previous model on photos of sales."),
}


@dataclass(frozen=True)
class ConfusedPair:
    """A product that the model mistook for another, with a few photos of each."""

    name: str
    taken_for: str
    times: int
    photos: list[Path]
    other_photos: list[Path]


@dataclass(frozen=True)
class TrainingSummary:
    """What staff are told of one training."""

    record: TrainingRecord
    sentences: list[LazyString]  # the first is the headline
    figures: list[tuple[LazyString, Comparison]]  # the gate's further checks, with their titles
    products: list[tuple[str, ProductResult]]  # with their names; the worst come first, and the unscored last
    confusions: list[ConfusedPair]
    advice: list[tuple[str, LazyString]]  # which products to photograph next, and why


def summarise_training(store: Store, record: TrainingRecord) -> TrainingSummary:
    """Return the summary of a training, with the products' names and the photos that the store still has."""
    products = read_products(store)
    result = record.verdict
    names = _Names({product.code: product.name for product in products})
    names.update({label.code: label.name for label in record.labels})

    ranked = []
    advice = []
    for product in sorted(result.products, key=_worst_first):
        name = " / ".join(names[code] for code in product.codes[:MAX_LOOK_ALIKES_NAMED])
        ranked.append((name, product))
        if text := _advice_for(product, result, names):
            advice.append((name, text))
    if unrecognised := _unrecognised_names(store, products, record):
        advice.append((_list_names(unrecognised), _("The camera cannot recognise these until they are taught.")))

    pairs = [
        ConfusedPair(
            name=names[confusion.product],
            taken_for=names[confusion.taken_for],
            times=len(confusion.photos),
            photos=_existing_photos(store, confusion.photos),
            other_photos=_existing_photos(store, confusion.other_photos),
        )
        for confusion in result.confusions
    ]
    sentences = [*_describe_gate(result, names), *_describe_heads(record.heads)]
    return TrainingSummary(
        record=record,
        sentences=sentences,
        figures=_compared_figures(result),
        products=ranked,
        confusions=pairs,
        advice=advice,
    )


def format_percent(share: float) -> str:
    return f"{share:.1%}"


class _Names(dict[str, str]):
    """Product names by code. An unknown product goes by its code."""

    def __missing__(self, code: str) -> str:
        return code


def _worst_first(product: ProductResult) -> float:
    return product.score.recall + product.score.precision if product.score else inf


def _describe_gate(result: GateResult, names: Mapping[str, str]) -> Iterator[LazyString]:
    """Yield the gate's decision, each of its failures, and the accuracy."""
    failures = result.objections
    yield _("This model was refused.") if failures else _("This model passed its test.")
    if GateFailure.RANDOM_LABELS in failures:
        folders = [source for source in failures[GateFailure.RANDOM_LABELS] if source]
        where = _list_names(folders) if folders else _("the store's photos")
        yield _("The labels of {where} do not match what the photos show. Check them for mistakes.", where=where)
    if GateFailure.LOWER_TOP1 in failures:
        yield _("Its first suggestion is right less often than the previous model's.")
    if GateFailure.PRODUCT_FELL in failures:
        dropped = [names[code] for code in failures[GateFailure.PRODUCT_FELL]]
        yield _(
            "It suggests these products much less often than the previous model: {names}.", names=_list_names(dropped)
        )
    for failure, sentence in _CHECK_FAILURES.items():
        if failure in failures:
            yield sentence
    if result.checks and not failures:
        yield _describe_gain(result)
    if result.has_labels:
        yield ngettext(
            "On {count} photo that it was not trained on, its first suggestion was right for {new}. "
            "The previous model had {old}.",
            "On {count} photos that it was not trained on, its first suggestion was right for {new}. "
            "The previous model had {old}.",
            result.held_out,
            new=format_percent(result.trained.top1),
            old=format_percent(result.live.top1),
        )
    else:
        yield _("No labelled photo could be held out, so its figures say how often it agrees with both networks.")
    unscored = sum(product.score is None for product in result.products)
    if unscored:
        yield ngettext(
            "{count} product was trained on, but has too few different photos to be scored.",
            "{count} products were trained on, but have too few different photos to be scored.",
            unscored,
        )


def _describe_gain(result: GateResult) -> LazyString:
    """Return one sentence on the figure that has gained the most."""
    figures = [(title, figure.before, figure.after) for title, figure in _compared_figures(result)]
    if result.has_labels:
        figures.append((_("First suggestion right"), result.live.top1, result.trained.top1))
    title, before, after = max(figures, key=lambda figure: figure[2] - figure[1])
    if after <= before:
        return _("It gained nothing that its test could measure.")
    return _(
        'Its largest gain is in "{figure}", which rose from {old} to {new}.',
        figure=title,
        old=format_percent(before),
        new=format_percent(after),
    )


def _compared_figures(result: GateResult) -> list[tuple[LazyString, Comparison]]:
    figures = [(_CHECK_TITLES[check], comparison) for check, comparison in result.checks.items()]
    if result.answered_alone:
        figures.append((_("Answered without the second network"), result.answered_alone))
    return figures


def _describe_heads(heads: HeadsRecord) -> Iterator[LazyString]:
    if heads.things and "caught" in heads.things.mixed_figures:
        caught = format_percent(heads.things.mixed_figures["caught"])
        yield _("It warned of {share} of the simulated mixed loads in its test.", share=caught)
    if heads.dishes:
        count = len(heads.dishes.ingredients)
        yield ngettext("It looks for {count} ingredient on trays.", "It looks for {count} ingredients on trays.", count)


def _advice_for(product: ProductResult, result: GateResult, names: Mapping[str, str]) -> LazyString | None:
    """Return what staff should photograph of a product, or None if it is recognised well."""
    if product.photos < MIN_PHOTOS_TO_SCORE:
        return _("It has under three photos, so it was not scored. Teach it again.")
    if not product.score:
        return _("Its photos all show the same pieces, so it was not scored. Teach it again with different pieces.")
    if product.score.recall >= GOOD_RECALL:
        return None
    for confusion in result.confusions:
        if confusion.product in product.codes:
            other = names[confusion.taken_for]
            return _("It is mistaken for {name}. Photograph both, showing how they differ.", name=other)
    return _("It is often missed. Photograph other pieces, loose and in a bag.")


def _unrecognised_names(store: Store, products: Sequence[Product], record: TrainingRecord) -> list[str]:
    """Return the names of the products on sale that neither the store nor this version can recognise."""
    on_sale = [product for product in products if product.on_sale]
    trained_codes = {label.code for label in record.labels}
    return [
        entry.product.name
        for entry in compute_coverage(on_sale, store.settings.store.language, count_known_photos(store))
        if not (entry.recognised or entry.confused_with) and entry.product.code not in trained_codes
    ]


def _existing_photos(store: Store, photo_ids: Sequence[str]) -> list[Path]:
    paths = [store.paths.example_photo(photo_id) for photo_id in photo_ids]
    return [path for path in paths if path.exists()][:MAX_PHOTOS_SHOWN]


def _list_names(names: list[str]) -> str:
    if len(names) > MAX_NAMES_LISTED:
        names = [*names[:MAX_NAMES_LISTED], "…"]
    return ", ".join(names)
