"""recognize, teach, forget, evaluate and doubtful."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import (
    AUTHOR,
    JsonOption,
    StoreOption,
    command_group,
    format_count,
    note,
    open_fitter,
    open_store,
    open_store_to_edit,
    print_json,
    print_table,
    report_skipped,
    show_progress,
)
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.selling.product import Product
    from kiosk.storage.photos import Example
    from kiosk.storage.store import Store
    from models.recogniser import Prediction


PhotoFolder = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="One subfolder a product, named by its code or name.")
]
DoubtfulIds = Annotated[list[str], typer.Argument(metavar="ID...", help="As `doubtful list` shows them.")]
SHORT_ID = 8

doubtful = command_group("Photos of sales that are not learned until staff have looked.")


def recognize(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Photos, or folders of them.")],
    maps: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save where it sees mixed goods or ingredients, as pictures.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what the kiosk would offer for each photo."""
    from kiosk.files import refuse_store_path
    from kiosk.recognition.evaluation import recognise_files
    from kiosk.recognition.folders import find_photos
    from kiosk.selling.state import MAX_TILES
    from models.errors import PhotoError
    from models.heads.grid import bounding_box

    paths = [path for given in photos for path in (find_photos(given) if given.is_dir() else [given])]
    if not paths:
        raise UserError(f"{photos[0]} holds no photos.")
    if maps:
        refuse_store_path(maps)
    with open_store(folder) as store:
        names = {product.code: product.name for product in _products(store)}
        recogniser = open_fitter(store, one_photo=len(paths) == 1).build_recogniser(show_progress)
    failed = False
    for path, seen in zip(paths, recognise_files(recogniser, paths), strict=True):
        if isinstance(seen, PhotoError):
            note(f"Error: {path}: {seen}")
            failed = True
            continue
        ingredients = seen.tray.detected_ingredients if seen.tray else None
        if maps and (seen.mixed or seen.tray):
            _save_maps(path, seen, names, store.settings.label.font, maps)
        elif maps:
            note(f"{path} has no maps, as it shows neither mixed goods nor a dish that was trained.")
        if as_json:
            suggestions = [
                {"code": code, "name": names.get(code), "probability": round(probability, 4)}
                for code, probability in seen.ranking[:MAX_TILES]
            ]
            parts = [
                {"code": p.product, "name": names.get(p.product), "probability": round(p.probability, 4)}
                | {"box": [round(edge, 3) for edge in bounding_box(p.heatmap)]}
                for p in seen.mixed
            ]
            fields = {"unsure": seen.unsure, "bag": seen.in_bag, "mixed": parts or None, "ingredients": ingredients}
            print_json({"photo": path, "suggestions": suggestions, **fields})
        else:
            print(f"{path}{' (in a bag)' * seen.in_bag}{': not sure' * seen.unsure}")
            for code, probability in seen.ranking[:MAX_TILES]:
                print(f"  {probability:4.0%}  {code}  {names.get(code)}")
            if seen.mixed:
                print(f"  Mixed: {', '.join(names[each.product] for each in seen.mixed)}")
            if ingredients:
                print(f"  Ingredients seen: {', '.join(ingredients)}")
    if failed:
        raise typer.Exit(1)


def _save_maps(photo: Path, seen: "Prediction", names: dict[str, str], font: str, folder: Path) -> None:
    from kiosk.files import is_png, save_user_file
    from kiosk.recognition.heatmaps import draw_heatmaps, tray_heatmaps
    from models.images import decode_photo, read_photo_file

    maps = tray_heatmaps(seen.tray, "Attention") if seen.tray else [(names[p.product], p.heatmap) for p in seen.mixed]
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{photo.absolute().parent.name}-{photo.stem}-maps.png"
    with save_user_file(file, is_png) as draft:
        draw_heatmaps(decode_photo(read_photo_file(photo)), maps, font).save(draft, "PNG")
    note(f"Saved {file}")


def teach(
    photos: PhotoFolder,
    product: Annotated[str | None, typer.Option(help="All the photos are of this product.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn products from photos. A running kiosk follows by itself."""
    from kiosk.recognition import teaching
    from kiosk.recognition.folders import label_photos

    with open_store_to_edit(folder) as store:
        found = label_photos(photos, _products(store), product)
        lesson = teaching.teach(open_fitter(store), found, AUTHOR, show_progress)
    skipped = report_skipped(lesson.skipped)
    for each in lesson.look_alikes:
        files = ", ".join(path.name for path in each.photos[:3]) + ", …" * (len(each.photos) > 3)
        taken = f"{format_count(len(each.photos), 'photo')} of {each.product.name}"
        note(f"Warning: the camera takes {taken} for {each.other.name}: {files}")
    if not lesson.added and not lesson.duplicates:
        raise UserError("No photo could be taught.")
    if as_json:
        look_alikes = [
            {"code": each.product.code, "looks_like": each.other.code, "photos": each.photos}
            for each in lesson.look_alikes
        ]
        print_json(
            {"added": lesson.added, "duplicates": lesson.duplicates, "skipped": skipped, "look_alikes": look_alikes}
        )
    else:
        print(
            f"Taught {format_count(lesson.added, 'photo')}; {lesson.duplicates} known already, {len(skipped)} skipped."
        )


def forget(
    targets: Annotated[
        list[str],
        typer.Argument(metavar="WHAT...", help="A product's code or name, a taught photo, or a folder of them."),
    ],
    only_sales: Annotated[bool, typer.Option("--sales", help="Only what was learned from sales.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Unlearn photos. Results are then as if they had never been taught."""
    from kiosk.recognition import teaching

    with open_store_to_edit(folder) as store:
        forgotten = teaching.forget(store, targets, AUTHOR, only_sales)
    if as_json:
        print_json({"forgotten": forgotten})
    else:
        print(f"Forgot {format_count(forgotten, 'photo')}.")


def evaluate(photos: PhotoFolder, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Score the store's recogniser on photos that it was not taught."""
    from kiosk.recognition import evaluation
    from kiosk.recognition.folders import label_photos

    with open_store(folder) as store:
        found = label_photos(photos, _products(store))
        scores = evaluation.evaluate(open_fitter(store).build_recogniser(show_progress), found, show_progress)
    skipped = report_skipped(scores.skipped)
    if as_json:
        print_json(vars(scores) | {"skipped": skipped})
    else:
        print(
            f"{format_count(scores.photos, 'photo')}: {scores.top1:.1%} right in the first tile, "
            f"{scores.top4:.1%} in the first four, {scores.unsure:.1%} not sure."
        )


@doubtful.command("list")
def list_doubtful(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show each photo, and what the shopper said it was."""
    from kiosk.storage.catalog import read_products
    from kiosk.storage.photos import ExampleSource, example_photo, read_examples

    with open_store(folder) as store:
        names = {product.code: product.name for product in read_products(store)}
        rows = [
            (each.id[:SHORT_ID], each.product, names.get(each.product), example_photo(store, each.id))
            for each in read_examples(store, source=ExampleSource.DOUBTFUL)
        ]
    if as_json:
        for row in rows:
            print_json(dict(zip(("id", "code", "name", "photo"), row, strict=True)))
    else:
        print_table(("ID", "Code", "Keyed as", "Photo"), rows)


@doubtful.command()
def accept(
    ids: DoubtfulIds,
    product: Annotated[str | None, typer.Option(help="What they really show, if not what was keyed.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn these photos."""
    from kiosk.catalog.lookup import ProductIndex
    from kiosk.recognition.teaching import accept_examples

    with open_store_to_edit(folder) as store:
        code = product and ProductIndex(_products(store)).find(product).code
        accepted = _queued(store, ids)
        accept_examples(store, accepted, AUTHOR, code)
    _report("accepted", len(accepted), as_json)


@doubtful.command()
def reject(ids: DoubtfulIds, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Drop these photos from the queue."""
    from kiosk.storage.photos import remove_examples

    with open_store(folder) as store:
        rejected = _queued(store, ids)
        remove_examples(store, rejected, AUTHOR)
    _report("rejected", len(rejected), as_json)


def _queued(store: "Store", ids: list[str]) -> "list[Example]":
    from kiosk.storage.photos import ExampleSource, read_examples

    queued = {each.id[:SHORT_ID]: each for each in read_examples(store, source=ExampleSource.DOUBTFUL)}
    if missing := [each for each in ids if each not in queued]:
        raise UserError(f"No doubtful photo has the ID {missing[0]}.")
    return [queued[each] for each in dict.fromkeys(ids)]


def _report(verb: str, photos: int, as_json: bool) -> None:
    if as_json:
        print_json({verb: photos})
    else:
        print(f"{verb.title()} {format_count(photos, 'photo')}.")


def _products(store: "Store") -> "list[Product]":
    from kiosk.storage.catalog import read_products

    if not (products := read_products(store)):
        raise UserError("This store has no products yet. Import a price list: greengrocer catalog import FILE")
    return products


# JOINED from kiosk/cli/similar.py:
# similar.


def similar(
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="A photo, or a sale's ID.")],
    count: Annotated[int, typer.Option(min=1, max=1000, help="Photos for each thing.")] = 8,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find taught photos and past weighings that hold the same things."""
    from kiosk.recognition.photo_search import find_similar
    from kiosk.storage.ledger.queries import find_sale
    from kiosk.storage.sale_photos import sale_photo
    from models.errors import PhotoError
    from models.heads.hashing import PhotoHasher

    with open_store(folder) as store:
        sale = find_sale(store, photo) if photo.isascii() else None
        path = sale_photo(store, sale.id, sale.day) if sale else Path(photo)
        try:
            groups = find_similar(store, PhotoHasher(open_fitter(store).backbone), path, count, show_progress)
        except PhotoError as error:
            raise UserError(f"{path}: {error}") from None
        if not any(group.matches for group in groups):
            note("Nothing was found. Only photos that were taught or weighed in this store are searched.")
        for group in (each for each in groups if each.matches):
            if not as_json:
                print(f"{group.label or 'The photo as a whole'}:")
                rows = [
                    (
                        m.distance,
                        "sold as" if m.sale else "taught as",
                        m.name,
                        "!" * m.is_mismatch,
                        "flagged" * m.is_flagged,
                        m.photo,
                    )
                    for m in group.matches
                ]
                print_table(("Bits", "", "Product", "", "", "Photo"), rows)
                continue
            for each in group.matches:
                about = {
                    "code": each.code,
                    "name": each.name,
                    "time": store.local(each.time).isoformat(),
                    "sale": each.sale,
                }
                marks = {"whole": group.label is None, "flagged": each.is_flagged, "mismatch": each.is_mismatch}
                print_json(
                    {"photo": each.photo, "label": group.label or each.name, "distance": each.distance} | about | marks
                )
