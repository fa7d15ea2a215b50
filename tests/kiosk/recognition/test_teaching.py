import shutil

import numpy as np
import pytest
from PIL import Image

from kiosk.demo.goods import empty_platter
from kiosk.errors import UserError
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import forget, teach
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import count_photos, example_photo, read_examples
from models.classifier.descriptors import VIEWS_PER_PHOTO
from models.recogniser import Recogniser
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, ORGANIC_BANANA, PRODUCTS, add_products, product

WINTER, LEI = product("101", "冬笋", "31.60"), product("102", "雷笋", "19.80")


class CountingBackbone:
    def __init__(self, backbone):
        self.version, self._backbone, self.seen = backbone.version, backbone, []

    def embed(self, pixels):
        self.seen.append(pixels.shape)
        return self._backbone.embed(pixels)


@pytest.fixture
def fitter(store, backbone):
    add_products(store, WINTER, LEI)
    return Fitter(store, CountingBackbone(backbone))


@pytest.fixture
def photos(tmp_path):
    return tmp_path / "photos"


def lesson(fitter, folder):
    return teach(fitter, label_photos(folder, read_products(fitter.store)), "test")


def offered(fitter, drawing, seed=99):
    return [code for code, _ in fitter.build_recogniser().recognise(scene(drawing, seed)).ranking[:4]]


def test_a_price_list_is_enough(fitter):
    assert offered(fitter, "apple")[0] == APPLE.code
    assert offered(fitter, "banana")[:2] == [BANANA.code, ORGANIC_BANANA.code]
    seen = fitter.build_recogniser().recognise(scene("carrot"))
    assert (seen.ranking[0][0], seen.unsure, seen.in_bag) == (CARROT.code, False, False)
    assert 0.9 < sum(probability for _, probability in seen.ranking) <= 1.0001


def test_two_products_of_one_kind_are_both_offered_and_then_told_apart(fitter, photos):
    assert {WINTER.code, LEI.code} <= set(offered(fitter, "bamboo-shoot"))
    save_scenes(photos / "冬笋", "winter-bamboo-shoot", range(3))
    save_scenes(photos / "102", "lei-bamboo-shoot", range(3))
    assert lesson(fitter, photos).added == 6
    assert offered(fitter, "winter-bamboo-shoot")[0] == WINTER.code
    assert offered(fitter, "lei-bamboo-shoot")[0] == LEI.code
    # The taught do not crowd out the untaught, and the platter is not taken for them.
    assert [offered(fitter, each)[0] for each in ("apple", "carrot")] == [APPLE.code, CARROT.code]
    assert fitter.build_recogniser().recognise(empty_platter()).unsure


def test_photos_outweigh_a_wrong_kind(fitter, photos):
    add_products(fitter.store, product("7", "Pineapple", "2.00"), product("8", "Leeks", "3.00"))
    save_scenes(photos / "8", "pineapple", range(10))
    lesson(fitter, photos)
    assert "8" in offered(fitter, "pineapple")[:2]


def test_an_empty_platter_is_not_some_vegetable(fitter):
    seen = fitter.build_recogniser().recognise(empty_platter())
    assert seen.unsure
    assert len(seen.ranking) >= 4


def test_only_new_photos_are_embedded(fitter, photos):
    save_scenes(photos / "Apples", "apple", range(2))
    lesson(fitter, photos)
    (new,) = save_scenes(photos / "Apples", "apple", [5])
    shutil.copy(new, new.with_name("copy.JPG"))
    fitter.backbone.seen.clear()
    again = lesson(fitter, photos)
    assert (again.added, again.duplicates, len(fitter.backbone.seen)) == (1, 3, VIEWS_PER_PHOTO)
    assert lesson(fitter, photos).added == 0
    add_products(fitter.store, product("9", "Leeks", "1"))
    assert fitter.update_classifier().same_appearance("9")
    assert len(fitter.backbone.seen) == VIEWS_PER_PHOTO


def test_a_mislabelled_photo_is_warned_of_and_forgetting_it_restores_the_results(fitter, photos):
    save_scenes(photos / "Apples", "apple", range(2))
    assert lesson(fitter, photos).look_alikes == []
    before = fitter.build_recogniser().recognise(scene("banana"))
    (wrong,) = save_scenes(photos / "Apples", "banana", [1])
    (warning,) = lesson(fitter, photos).look_alikes
    assert (warning.product, warning.other, warning.photos) == (APPLE, BANANA, [wrong])
    assert fitter.build_recogniser().recognise(scene("banana")) != before

    assert forget(fitter.store, [str(wrong)], "test") == 1
    assert fitter.build_recogniser().recognise(scene("banana")) == before
    assert forget(fitter.store, ["apples"], "test") == 2
    assert not any((fitter.store.folder / "photos").rglob("*.jpg"))
    assert not fitter.update_classifier().photos.any()


def test_broken_and_stray_files_are_named_or_passed_over(fitter, photos):
    (good,) = save_scenes(photos / "Apples" / "星期一", "apple", [0])
    good.rename(good.with_name("苹果 1.jpg"))
    (photos / "Apples/broken.jpg").write_bytes(b"\xff\xd8 and no more")
    for stray in ("Apples/Thumbs.db", "Apples/._苹果 1.jpg", "notes.txt"):
        (photos / stray).write_text("x")
    save_scenes(photos / "Durian", "pineapple", [0])
    save_scenes(photos / "Carrots", "apple", [0])
    taught = lesson(fitter, photos)
    assert taught.added == 1
    assert [(path.name, cause.split(";")[0]) for path, cause in taught.skipped] == [
        ("Durian", 'No product has the code or name "Durian".'),
        ("broken.jpg", "it is not a picture"),
        ("apple-0.jpg", "it is already taught as product 3001"),
    ]
    with pytest.raises(UserError, match="one subfolder a product"):
        label_photos(photos / "Durian", PRODUCTS)


@pytest.mark.parametrize("harm", ["deleted", "overwritten"])
def test_the_cache_is_disposable(fitter, photos, backbone, harm):
    save_scenes(photos / "Apples", "apple", range(2))
    lesson(fitter, photos)
    before = fitter.build_recogniser().recognise(scene("tomato"))
    for file in (fitter.store.folder / "cache").rglob("*.*"):
        file.unlink() if harm == "deleted" else file.write_bytes(b"rubbish" * 1000)
    assert Fitter(fitter.store, backbone).build_recogniser().recognise(scene("tomato")) == before


def test_teaching_that_is_cut_short_goes_on_by_itself(fitter, photos):
    def cut_short(items, total):
        if total:
            raise KeyboardInterrupt
        return items

    save_scenes(photos / "Apples", "apple", range(2))
    with pytest.raises(KeyboardInterrupt):
        teach(fitter, label_photos(photos, PRODUCTS), "test", cut_short)
    example_photo(fitter.store, read_examples(fitter.store)[0].id).unlink()
    assert count_photos(fitter.store) == {APPLE.code: 2}
    assert fitter.update_classifier().photos.sum() == 1


def test_recent_sales_tip_a_tie_but_do_not_overrule_the_camera(fitter, backbone):
    def ranking(drawing, sales):
        return [
            code
            for code, _ in Recogniser(backbone, fitter.update_classifier(), sales).recognise(scene(drawing)).ranking
        ]

    assert ranking("banana", {ORGANIC_BANANA.code: 30})[0] == ORGANIC_BANANA.code
    shoots = [code for code in ranking("bamboo-shoot", {LEI.code: 30}) if code in (WINTER.code, LEI.code)]
    assert shoots == [LEI.code, WINTER.code]
    assert ranking("apple", {CARROT.code: 100_000})[0] == APPLE.code


def test_bags_are_seen(fitter, shared):
    def share_bagged(folder):
        paths = sorted((shared / "data/bags" / folder).rglob("*.jpg"))[::20]
        return np.mean([fitter.build_recogniser().recognise(np.asarray(Image.open(path))).bag for path in paths])

    assert share_bagged("train-bagged") > 0.8
    assert share_bagged("train-loose") < 0.1
