"""Collects the photos that a training learns from, and describes them and the catalog as a `TrainJob`.

The labelled photos have three sources: the store's examples, the folders that the user names, and the folders that the
live model was trained on. A folder's photos are not taught to the store. They are saved beside its examples, and count
for as long as a model that was trained on them is live. `unlabelled` collects the photos without labels.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from kiosk.catalog.appearances import group_by_appearance, kind_of, produce_class_indices
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.table import all_kinds
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.recognition.fitting import Fitter, build_appearances
from kiosk.recognition.folders import label_photos
from kiosk.recognition.live_model import live_trained_version, matching_product_codes, model_only_examples
from kiosk.recognition.progress import no_progress
from kiosk.recognition.second_network import SecondNetworkFitter, kind_names
from kiosk.recognition.text_vectors import load_text_vectors
from kiosk.retraining.label_files import LABELS_FILE, LabelledFiles, read_labels
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import Example, ExampleSource, photo_id, read_example_ids_ever_stored, read_examples
from kiosk.storage.store import Store
from models.backbone import Backbone, parallel_map
from models.classifier.descriptors import Descriptors
from models.errors import PhotoError
from models.files import write_file
from models.images import decode_photo, encode_photo, read_photo_file
from models.pretrained import pretrained_version
from models.recogniser import Recogniser
from models.siglip.encoders import ImageEncoder
from models.siglip.files import VARIABLE, is_enabled
from models.siglip.install import install
from models.training_record import LabelGroup, ProductLabel
from training.data.dataset import MixedPhoto, ProductPhoto, Teacher, TrainJob, UnlabelledPhoto

MAX_PLATTER_BATCH = 8  # a larger batch of examples came from a folder, and not from the platter
MAX_CONFLICTING_SHARE = 0.2  # of a folder's photos, that the store has under other products
MIN_REPLACEMENT_PHOTOS = 5  # of a product, to make up for photos that only the live model knows
MAX_NEW_SHARE = 0.1  # with more new photos than this, an interrupted training starts again


@dataclass
class CollectedPhotos:
    """The photos for one training, by their IDs, and the files that were skipped, each with its cause."""

    photos: dict[str, ProductPhoto] = field(default_factory=dict)
    mixed_photos: dict[str, MixedPhoto] = field(default_factory=dict)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def collect_photos(store: Store, sources: Sequence[Path], work_folder: Path) -> CollectedPhotos:
    """Collect the store's photos and those of these folders or label files.

    The photos are copied to `work_folder`, since staff may delete the store's own during the training.
    """
    labelled_sources = [(source, _read_source(store, source)) for source in sources]
    collector = _Collector(store, work_folder)
    collector.add_examples()
    for path, products in saved_mixed_photos(store):
        collector.add_mixed_photo(path, products, known_id=path.stem)
    for source, labelled in labelled_sources:
        collector.add_source(source, labelled)
    return collector.result


def usable_examples(store: Store) -> list[Example]:
    """Return the store's examples that are not doubtful, and the live model's photos whose files are here."""
    examples = [example for example in read_examples(store) if example.source is not ExampleSource.DOUBTFUL]
    for example in _model_only_examples(store):
        if store.paths.example_photo(example.id).exists():
            examples.append(example)
    return examples


def saved_mixed_photos(store: Store) -> list[tuple[Path, tuple[str, ...]]]:
    """Return the live model's photos of several products whose files are here, each with its products' codes."""
    live = live_trained_version(store, verify_weights=False)
    if not (live and live.record and live.record.heads.things):
        return []
    valid_codes = matching_product_codes(store, live, read_products(store))
    photos = []
    for mixed_id, codes in live.record.heads.things.mixtures.items():
        path = store.paths.example_photo(mixed_id)
        if valid_codes.issuperset(codes) and path.exists():
            photos.append((path, codes))
    return photos


def require_live_products(store: Store, photos: Collection[Example] | Collection[ProductPhoto]) -> None:
    """Raise UserError unless these photos cover all the products that the live model knows by photos."""
    products = {product.code: product for product in read_products(store)}
    counts = Counter(photo.product for photo in photos)
    photo_ids = {photo.id for photo in photos}

    missing = Counter(example.product for example in _model_only_examples(store) if example.id not in photo_ids)
    for code, missing_count in missing.items():
        if counts[code] < min(missing_count, MIN_REPLACEMENT_PHOTOS):
            raise UserError(
                _(
                    "The model in use knows {name} from photos that are not here, and a new one would forget it. "
                    "Teach it first, or train where that model was made.",
                    name=products[code].name,
                )
            )


def require_two_appearances(store: Store, photos: Collection[Example] | Collection[ProductPhoto]) -> None:
    """Raise UserError unless these photos show two appearances."""
    codes = {photo.product for photo in photos}
    pictured = []  # one product of each appearance that has photos
    for appearance in group_by_appearance(read_products(store), store.settings.store.language):
        if any(product.code in codes for product in appearance):
            pictured.append(appearance[0])
    if not pictured:
        raise UserError(_("There are no photos to train on. Teach at least two products first."))
    if len(pictured) == 1:
        raise UserError(
            _(
                "Only {name} has photos. Training tells products apart, so it needs photos of at least two.",
                name=pictured[0].name,
            )
        )


def choose_run_photos(photos: Mapping[str, ProductPhoto], list_file: Path) -> list[ProductPhoto]:
    """Return the photos to train on, and save their IDs in `list_file`.

    If that file is of an interrupted training, and only a few of the store's own photos were added since, its list
    holds. The training can then resume, and the new photos are taught to its result.
    """
    try:
        listed = TypeAdapter(list[str]).validate_json(list_file.read_bytes())
    except (OSError, ValueError):
        listed = []
    added = [photos[added_id] for added_id in photos.keys() - listed]
    can_resume = (
        photos.keys() >= set(listed)
        and len(added) <= MAX_NEW_SHARE * len(listed)
        and not any(photo.source for photo in added)
    )
    if not can_resume:
        listed = sorted(photos)
        list_file.write_text(json.dumps(listed))
    return [photos[listed_id] for listed_id in listed]


def build_job(
    store: Store,
    photos: Sequence[ProductPhoto],
    mixed_photos: Sequence[MixedPhoto],
    unlabelled_photos: Sequence[UnlabelledPhoto],
) -> TrainJob:
    """Describe these photos, the catalog and the live model in the terms of `training`, which knows no store."""
    language = store.settings.store.language
    photo_ids = [photo.id for photo in photos]
    pictured = {photo.product for photo in photos}
    for mixed_photo in mixed_photos:
        pictured.update(mixed_photo.products)
    # Products that are off sale count if they have photos, since goods that are out of season come back.
    products = [product for product in read_products(store) if product.on_sale or product.code in pictured]
    appearances = build_appearances(products, language)
    live = live_trained_version(store)

    def fit_live_without(held_out_ids: Collection[str]) -> Recogniser:
        added_since = {example.id for example in usable_examples(store)}.difference(photo_ids)
        fitter = Fitter.for_live_model(store, threads=1)
        return fitter.build_recogniser_without({*held_out_ids, *added_since}, appearances, no_progress)

    def load_cached_descriptors() -> dict[str, Descriptors]:
        fitter = Fitter(store, Backbone(pretrained_version(), threads=1))
        cached = fitter.with_feature_cache(lambda features: features.views(photo_ids))
        return {cached_id: descriptors for cached_id, (_code, descriptors) in cached.items()}

    return TrainJob(
        photos=photos,
        appearances=appearances,
        labels=[_label(product, language) for product in products if product.code in pictured],
        produce_rows=produce_class_indices(),
        fit_live_without=fit_live_without,
        live_trained_on={photo.id for photo in live.photos if not photo.held_out} if live else set(),
        load_cached_descriptors=load_cached_descriptors,
        teacher=_load_teacher(store, photo_ids),
        unlabelled_photos=unlabelled_photos,
        label_groups=_label_groups(products, language),
        mixed_photos=mixed_photos,
        recipes=_recipes(products, language),
        english_ingredients=_english_ingredients(products, language),
    )


def save_folder_photos(store: Store, job: TrainJob) -> None:
    """Save the job's photos that came from folders in the store, so that the next training has them too."""
    from_folders = [photo for photo in job.photos if photo.source]
    for photo in (*from_folders, *job.mixed_photos):
        path = store.paths.example_photo(photo.id)
        if not path.exists():
            write_file(path, photo.file.read_bytes())


class _Collector:
    """Copies photos into a work folder, under their IDs, and lists them in `result`."""

    def __init__(self, store: Store, work_folder: Path) -> None:
        self.result = CollectedPhotos()
        self._store = store
        self._folder = work_folder
        self._ever_taught = read_example_ids_ever_stored(store)
        work_folder.mkdir(parents=True, exist_ok=True)

    def add_examples(self) -> None:
        examples = usable_examples(self._store)
        platter_batches = _platter_batches(examples)
        for example, error in zip(examples, parallel_map(self._copy_example, examples), strict=True):
            if error:
                self._skip(self._store.paths.example_photo(example.id), str(error))
            else:
                batch = example.batch if example.batch in platter_batches else ""
                photo = ProductPhoto(example.id, self._folder / example.id, example.product, batch=batch)
                self.result.photos[example.id] = photo

    def add_mixed_photo(self, path: Path, products: tuple[str, ...], known_id: str = "") -> None:
        try:
            data = read_photo_file(path)
            jpeg = encode_photo(decode_photo(data))
        except PhotoError as error:
            self._skip(path, str(error))
            return
        mixed_id = known_id or photo_id(data)
        (self._folder / mixed_id).write_bytes(jpeg)
        self.result.mixed_photos[mixed_id] = MixedPhoto(mixed_id, self._folder / mixed_id, products)

    def add_source(self, source: Path, labelled: LabelledFiles) -> None:
        """Add a folder's or a label file's photos. Raise UserError if many are already photos of other products."""
        for path, products in labelled.mixed_photos:
            self.add_mixed_photo(path, products)
        self.result.skipped += labelled.skipped

        conflicts = 0
        loaded_photos = parallel_map(self._load, [path for path, _product in labelled.photos])
        for (path, product), loaded in zip(labelled.photos, loaded_photos, strict=True):
            if isinstance(loaded, PhotoError):
                self._skip(path, str(loaded))
                continue
            new_id, jpeg = loaded
            existing = self.result.photos.get(new_id)
            if existing and (new_id in self._ever_taught or existing.source):
                if existing.product != product.code:
                    conflicts += 1
                    self._skip(path, _("it is already a photo of product {code}", code=existing.product))
            elif new_id in self._ever_taught:
                self._skip(path, _("it was forgotten; teach it to use it again"))
            else:  # It is new, or from an earlier training's folder, whose labels may have been corrected since.
                photo = ProductPhoto(new_id, self._folder / new_id, product.code, source=str(source))
                self.result.photos[new_id] = photo
                if not existing:
                    photo.file.write_bytes(jpeg)

        if conflicts > max(1, MAX_CONFLICTING_SHARE * len(labelled.photos)):
            raise UserError(
                _(
                    "{conflicts} of the {total} photos in {folder} are already photos of other products. "
                    "Check the names of its subfolders, or forget the photos that were taught wrongly.",
                    conflicts=conflicts,
                    total=len(labelled.photos),
                    folder=source,
                )
            )

    def _copy_example(self, example: Example) -> PhotoError | None:
        """Copy an example's photo, or return why it is not usable."""
        try:
            jpeg = read_photo_file(self._store.paths.example_photo(example.id))
            decode_photo(jpeg)
        except PhotoError as error:
            return error
        (self._folder / example.id).write_bytes(jpeg)
        return None

    def _load(self, path: Path) -> tuple[str, bytes] | PhotoError:
        """Return a file's photo ID and its JPEG, which is empty if that photo is already collected."""
        try:
            data = read_photo_file(path)
            new_id = photo_id(data)
            if new_id in self.result.photos:
                return new_id, b""
            return new_id, encode_photo(decode_photo(data))
        except PhotoError as error:
            return error

    def _skip(self, path: Path, cause: str) -> None:
        self.result.skipped.append((path, cause))


def _load_teacher(store: Store, photo_ids: Collection[str]) -> Teacher:
    """Return the second network, after fetching it if need be. No shopper waits for it, so no machine is too slow."""
    if not is_enabled():
        raise UserError(
            _(
                "Training learns from the second network, which {variable}=off keeps from this PC. "
                "Remove that setting, or export the photos and train on another PC.",
                variable=VARIABLE,
            )
        )
    install()
    encoder = ImageEncoder(threads=1)
    return Teacher(
        encoder=encoder,
        load_text_vectors=lambda texts: load_text_vectors(texts, no_progress),
        kind_names=kind_names(),
        load_cached_descriptors=lambda: SecondNetworkFitter(store, encoder).cached_descriptors(photo_ids),
    )


def _read_source(store: Store, source: Path) -> LabelledFiles:
    """Read the labels of a label file, of a folder that holds one, or of a folder with a subfolder for each product."""
    if not source.exists():
        raise UserError(_("There is no {path}.", path=source))
    if source.is_file():
        return read_labels(store, source)
    if (source / LABELS_FILE).is_file():
        return read_labels(store, source / LABELS_FILE)
    labelled = label_photos(source, read_products(store))
    return LabelledFiles(photos=labelled.photos, skipped=labelled.skipped)


def _model_only_examples(store: Store) -> list[Example]:
    return model_only_examples(store, live_trained_version(store, verify_weights=False))


def _platter_batches(examples: Iterable[Example]) -> set[str]:
    """Return the batches that were photographed on the platter: those that are small and of one product."""
    products_by_batch = defaultdict(list)
    for example in examples:
        products_by_batch[example.batch].append(example.product)
    return {
        batch
        for batch, products in products_by_batch.items()
        if len(products) <= MAX_PLATTER_BATCH and len(set(products)) == 1
    }


def _label(product: Product, language: str) -> ProductLabel:
    kind = kind_of(product, language)
    return ProductLabel(code=product.code, name=product.name, kind=kind.id if kind else None)


def _recipes(products: Sequence[Product], language: str) -> dict[str, Sequence[str]]:
    """Return each dish's ingredients. A product of no kind is a dish too, if others of its category have recipes."""
    categories = {product.category for product in products if product.ingredients and product.category}
    return {
        product.code: product.ingredients
        for product in products
        if product.ingredients or (product.category in categories and not kind_of(product, language))
    }


def _english_ingredients(products: Sequence[Product], language: str) -> dict[str, str]:
    """Return the English name of each ingredient that is a known kind, as the second network reads those best."""
    kinds = {name: match_kind(name, language) for product in products for name in product.ingredients}
    return {name: kind.names["en"][0] for name, kind in kinds.items() if kind}


def _label_groups(products: Sequence[Product], language: str) -> list[LabelGroup]:
    """Return the heads' labels. The varieties of a kind share one, as part of an apple does not show its variety."""
    appearances_by_family: dict[str, list[list[Product]]] = defaultdict(list)
    for appearance in group_by_appearance(products, language):
        kind = kind_of(appearance[0], language)
        appearances_by_family[kind.family if kind else appearance[0].code].append(appearance)

    groups = []
    for family, appearances in appearances_by_family.items():
        members = [product for appearance in appearances for product in appearance]
        name = members[0].name
        if len(appearances) > 1:
            family_names = all_kinds()[family].names[language]
            name = family_names[0] if family_names else family
        groups.append(LabelGroup(name=name, codes=tuple(product.code for product in members)))
    return groups
