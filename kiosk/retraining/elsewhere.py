"""For a kiosk without torch: a small store on a USB stick, for another PC to train.

It has the products, their photos and the live model. It has no sale, PIN or device setting.
"""

import shutil
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kiosk.errors import UserError
from kiosk.files import disk_full, naming_full_disk, refuse_store_path
from kiosk.learning.fitting import PHOTOS_A_COMMIT, Progress, batches, silently
from kiosk.learning.live import live_trained_version
from kiosk.retraining.photos import kept_mixtures, require_enough, usable_examples
from kiosk.settings_file import edited_settings, first_settings
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.examples import example_photo, put_examples, save_example_photo
from kiosk.storage.model_choices import models_folder, record_choice
from kiosk.storage.store import Store
from models.versions import MANIFEST, ModelVersion, drafting, publish

AUTHOR = "export"
DATABASE_BYTES = 2 * 10**6  # room for a new store's database and its log
INSTRUCTIONS = """On a PC that has Greengrocer with its train extra, type in this folder:

    greengrocer train --store .

Then bring the folder back, and choose Training, Import a model at the scale.

在装有 Greengrocer（含 train 组件）的电脑上，进入本文件夹并输入上面的命令。
完成后把文件夹带回秤上，选择“训练”、“导入模型”。
"""


def export_photos(store: Store, parent: Path, progress: Progress = silently) -> Path:
    refuse_store_path(parent)
    if parent.is_file():
        raise UserError(f"{parent} is a file. Name a folder, such as a USB stick.")
    examples = [each for each in usable_examples(store) if example_photo(store, each.id).exists()]
    require_enough(store, Counter(each.product for each in examples), {each.id for each in examples})
    folder = parent / f"greengrocer-training-{store.local(store.now()):%Y-%m-%d-%H%M%S}"
    with naming_full_disk(parent), drafting(parent) as draft:
        photo_bytes = sum(example_photo(store, example.id).stat().st_size for example in examples)
        if shutil.disk_usage(parent).free < photo_bytes + DATABASE_BYTES:
            raise disk_full(parent)
        own = store.settings.store
        section = {"language": own.language, "locale": own.locale, "currency": own.currency}
        settings = edited_settings(first_settings("eu", own.name), {"store": section})[1]
        with closing(Store.create(draft, settings)) as copy:
            edit_products(copy, lambda _: [replace(each, picture="") for each in read_products(store)], AUTHOR)
            for batch in batches(progress(iter(examples), len(examples)), PHOTOS_A_COMMIT):
                for each in batch:
                    save_example_photo(copy, each.id, example_photo(store, each.id).read_bytes())
                put_examples(copy, batch, AUTHOR)
            if live := live_trained_version(store):
                _copy_version(live, models_folder(copy) / live.name)
                for path, _ in kept_mixtures(store):
                    save_example_photo(copy, path.stem, path.read_bytes())
                record_choice(copy, live.name, AUTHOR)
        (draft / "README.txt").write_text(INSTRUCTIONS, "utf-8-sig")
        publish(draft, folder)
    return folder


def _copy_version(version: ModelVersion, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name in MANIFEST, *version.checksums:
        shutil.copyfile(version.folder / name, folder / name)
