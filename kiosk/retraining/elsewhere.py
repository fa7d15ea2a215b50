"""Exports a store's photos so that another PC can train on them, for a kiosk without torch.

The export is itself a small store. It has the products, their photos and the live model, and no sale, PIN or device
setting.
"""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kiosk.errors import UserError
from kiosk.files import disk_full, naming_full_disk, refuse_store_path
from kiosk.learning.fitting import PHOTOS_A_COMMIT, Progress, batches, silently
from kiosk.learning.live import live_trained_version
from kiosk.messages import say
from kiosk.retraining.dataset import require_enough_photos, saved_mixed_photos, usable_examples
from kiosk.settings_file import edited_settings, first_settings
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.examples import Example, put_examples, save_example_photo
from kiosk.storage.model_choices import record_choice
from kiosk.storage.store import Store
from models.files import drafting, publish
from models.versions import MANIFEST

AUTHOR = "export"
DATABASE_BYTES = 2 * 10**6  # room for a new store's database and its log
INSTRUCTIONS = """On a PC that has Greengrocer with its train extra, type in this folder:

    greengrocer train --store .

Then bring the folder back, and choose Training, Import a model at the scale.

在装有 Greengrocer（含 train 组件）的电脑上，进入本文件夹并输入上面的命令。
完成后把文件夹带回秤上，选择“训练”、“导入模型”。
"""


def export_photos(store: Store, parent: Path, progress: Progress = silently) -> Path:
    """Write the export as a new folder in `parent`, and return that folder."""
    refuse_store_path(parent)
    if parent.is_file():
        raise UserError(say("{path} is a file. Name a folder, such as a USB stick.", path=parent))
    examples = [example for example in usable_examples(store) if store.paths.example_photo(example.id).exists()]
    require_enough_photos(store, examples)

    folder = parent / f"greengrocer-training-{store.local(store.now()):%Y-%m-%d-%H%M%S}"
    with naming_full_disk(parent), drafting(parent) as temp:
        photo_bytes = sum(store.paths.example_photo(example.id).stat().st_size for example in examples)
        if shutil.disk_usage(parent).free < photo_bytes + DATABASE_BYTES:
            raise disk_full(parent)
        with closing(Store.create(temp, _export_settings(store))) as export:
            products = [replace(product, picture="") for product in read_products(store)]
            edit_products(export, lambda existing: products, AUTHOR)
            _copy_examples(store, export, examples, progress)
            _copy_live_version(store, export)
        (temp / "README.txt").write_text(INSTRUCTIONS, "utf-8-sig")
        publish(temp, folder)
    return folder


def _export_settings(store: Store) -> str:
    """Return the text of a settings file that has only the store's name, language, locale and currency."""
    own = store.settings.store
    section = {"language": own.language, "locale": own.locale, "currency": own.currency}
    _settings, text = edited_settings(first_settings("eu", own.name), {"store": section})
    return text


def _copy_examples(store: Store, export: Store, examples: Sequence[Example], progress: Progress) -> None:
    for batch in batches(progress(iter(examples), len(examples)), PHOTOS_A_COMMIT):
        for example in batch:
            save_example_photo(export, example.id, store.paths.example_photo(example.id).read_bytes())
        put_examples(export, batch, AUTHOR)


def _copy_live_version(store: Store, export: Store) -> None:
    """Copy the live trained version, if there is one, since the gate compares a new one with it."""
    live = live_trained_version(store)
    if not live:
        return
    folder = export.paths.model_version(live.name)
    folder.mkdir(parents=True)
    for name in (MANIFEST, *live.checksums):
        shutil.copyfile(live.folder / name, folder / name)
    for path, _products in saved_mixed_photos(store):
        save_example_photo(export, path.stem, path.read_bytes())
    record_choice(export, live.name, AUTHOR)
