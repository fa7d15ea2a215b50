"""Teaching photos, accepting doubtful ones, and forgetting them."""

import shutil
import threading
import time
from datetime import UTC, datetime

import pytest

from kiosk.demo.goods import empty_platter
from kiosk.errors import UserError
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import accept_examples, forget, teach
from kiosk.storage.ledger import record_sale
from kiosk.storage.photos import Example, ExampleSource, count_photos, read_examples, remove_examples
from kiosk.storage.schema import examples
from models.classifier.descriptors import VIEWS_PER_PHOTO
from testkit.photos import add_example, save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import make_sale

WINTER_SHOOTS = product("101", "冬笋", "31.60")
LEI_SHOOTS = product("102", "雷笋", "19.80")
UNTAUGHT_SEED = 99


def predict(fitter, pixels):
    return fitter.build_recogniser().recognise(pixels)


def suggested(fitter, drawing):
    """Return the codes on the four tiles, for a picture that was not taught."""
    return [code for code, _ in predict(fitter, scene(drawing, UNTAUGHT_SEED)).ranking[:4]]


def test_two_products_of_one_kind_are_both_offered_and_then_told_apart(fitter, photos, teach_photos):
    add_products(fitter.store, WINTER_SHOOTS, LEI_SHOOTS)
    assert {WINTER_SHOOTS.code, LEI_SHOOTS.code} <= set(suggested(fitter, "bamboo-shoot"))
    save_scenes(photos / WINTER_SHOOTS.name, "winter-bamboo-shoot", range(3))
    save_scenes(photos / LEI_SHOOTS.code, "lei-bamboo-shoot", range(3))
    assert teach_photos().added == 6
    assert suggested(fitter, "winter-bamboo-shoot")[0] == WINTER_SHOOTS.code
    assert suggested(fitter, "lei-bamboo-shoot")[0] == LEI_SHOOTS.code
    # The taught products do not crowd out the untaught ones, and the platter is not taken for them.
    assert suggested(fitter, "apple")[0] == APPLE.code
    assert suggested(fitter, "carrot")[0] == CARROT.code
    assert predict(fitter, empty_platter()).unsure


def test_photos_outweigh_a_wrong_kind(fitter, photos, teach_photos):
    leeks = product("8", "Leeks", "3.00")
    add_products(fitter.store, product("7", "Pineapple", "2.00"), leeks)
    save_scenes(photos / leeks.code, "pineapple", range(10))
    teach_photos()
    assert leeks.code in suggested(fitter, "pineapple")[:2]


def test_only_new_photos_are_embedded(taught_fitter, photos, teach_photos):
    (new,) = save_scenes(photos / "Apples", "apple", [5])
    shutil.copy(new, new.with_name("copy.JPG"))
    calls = taught_fitter.backbone.calls
    calls.clear()
    result = teach_photos()
    assert (result.added, result.duplicates, len(calls)) == (1, 4, VIEWS_PER_PHOTO)

    assert teach_photos().added == 0
    add_products(taught_fitter.store, product("9", "Leeks", "1"))
    assert taught_fitter.update_classifier().same_appearance("9")
    assert len(calls) == VIEWS_PER_PHOTO


def test_a_mislabelled_photo_is_warned_of_and_forgetting_it_restores_the_results(fitter, photos, teach_photos):
    save_scenes(photos / "Apples", "apple", range(2))
    assert teach_photos().look_alikes == []
    before = predict(fitter, scene("banana"))

    (mislabelled,) = save_scenes(photos / "Apples", "banana", [1])
    (warning,) = teach_photos().look_alikes
    assert (warning.product, warning.other, warning.photos) == (APPLE, BANANA, [mislabelled])
    assert predict(fitter, scene("banana")) != before

    assert forget(fitter.store, [str(mislabelled)], "test") == 1
    assert predict(fitter, scene("banana")) == before


def test_forgetting_a_product_deletes_all_its_photos(taught_fitter):
    assert forget(taught_fitter.store, ["apples"], "test") == 3
    assert not any(taught_fitter.store.paths.photos.rglob("*.jpg"))
    assert not taught_fitter.update_classifier().lda.photos.any()


def test_broken_files_are_named_and_stray_ones_are_ignored(photos, teach_photos):
    (good,) = save_scenes(photos / "Apples" / "星期一", "apple", [0])
    good.rename(good.with_name("苹果 1.jpg"))
    (photos / "Apples/broken.jpg").write_bytes(b"\xff\xd8 and no more")
    for stray in ("Apples/Thumbs.db", "Apples/._苹果 1.jpg", "notes.txt"):
        (photos / stray).write_text("x")
    save_scenes(photos / "Durian", "pineapple", [0])
    save_scenes(photos / "Carrots", "apple", [0])
    result = teach_photos()
    assert result.added == 1
    assert [(path.name, reason.split(";")[0]) for path, reason in result.skipped] == [
        ("Durian", 'No product has the code or name "Durian".'),
        ("broken.jpg", "it is not a picture"),
        ("apple-0.jpg", "it is already taught as product 3001"),
    ]


def test_a_folder_of_no_product_is_refused(photos):
    save_scenes(photos / "Durian", "pineapple", [0])
    with pytest.raises(UserError, match="one subfolder a product"):
        label_photos(photos / "Durian", PRODUCTS)


def test_interrupted_teaching_is_finished_by_the_next_fit(fitter, photos):
    def interrupt(items, total):
        if total:
            raise KeyboardInterrupt
        return items

    store = fitter.store
    save_scenes(photos / "Apples", "apple", range(2))
    with pytest.raises(KeyboardInterrupt):
        teach(fitter, label_photos(photos, PRODUCTS), "test", interrupt)
    store.paths.example_photo(read_examples(store)[0].id).unlink()
    assert count_photos(store) == {APPLE.code: 2}
    assert fitter.update_classifier().lda.photos.sum() == 1


def test_accepting_confirms_a_doubtful_photo_and_only_relabels_a_taught_one(store):
    doubtful = add_example(store, "a", APPLE, ExampleSource.DOUBTFUL)
    taught = add_example(store, "b", APPLE, ExampleSource.TAUGHT)
    accept_examples(store, [doubtful, taught], "test", CARROT.code)
    assert {example.id: (example.product, example.source) for example in read_examples(store)} == {
        doubtful.id: (CARROT.code, ExampleSource.ACCEPTED),
        taught.id: (CARROT.code, ExampleSource.TAUGHT),
    }


def test_a_photo_that_was_deleted_meanwhile_is_not_accepted(store):
    doubtful = add_example(store, "a", APPLE, ExampleSource.DOUBTFUL)
    remove_examples(store, [doubtful], "test")
    with pytest.raises(UserError, match="deleted meanwhile"):
        accept_examples(store, [doubtful], "test")
    assert read_examples(store) == []


def test_a_sale_does_not_wait_while_many_photos_are_forgotten(store):
    now = datetime.now(UTC)
    many = [Example(f"{number:064x}", APPLE.code, ExampleSource.TAUGHT, "batch", now) for number in range(12_000)]
    with store.database.write() as connection:
        connection.execute(examples.insert(), [vars(example) for example in many])
    forgetting = threading.Thread(target=remove_examples, args=(store, many, "test"))
    forgetting.start()
    waits = []
    while forgetting.is_alive():
        started = time.monotonic()
        record_sale(store, make_sale(BANANA), now)
        waits.append(time.monotonic() - started)
        time.sleep(0.05)
    assert max(waits) < 0.3
    assert read_examples(store) == []
