from contextlib import closing

import numpy as np

from kiosk.recognition import photo_index
from kiosk.recognition.cache_database import CacheDatabase
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.photo_index import PhotoIndex
from kiosk.recognition.photo_search import find_similar
from kiosk.recognition.teaching import forget
from models.heads.hashing import PhotoHasher
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, product, with_settings
from testkit.sales import sell
from testkit.training import draw_photos, teach_folder


def test_the_search_is_exact_through_additions_and_removals(tmp_path, monkeypatch):
    monkeypatch.setattr(photo_index, "CODES_PER_BLOCK", 50)
    codes = np.random.default_rng(0).integers(0, 256, (300, 8), np.uint8)
    with closing(CacheDatabase(tmp_path / "codes.sqlite")) as database:
        stored = PhotoIndex(database)
        for start in [*range(0, 300, 20), 0]:
            stored.add({str(at): {at % 2: codes[at].tobytes()} for at in range(start, start + 20)})
        stored.remove([number for name, number in stored.numbers().items() if int(name) < 120])
        distances = {str(at): int(np.unpackbits(codes[at] ^ codes[0]).sum()) for at in range(120, 300, 2)}
        assert dict(stored.nearest(0, codes[0].tobytes(), 1000)) == distances
        assert [each for _, each in stored.nearest(0, codes[0].tobytes(), 5)] == sorted(distances.values())[:5]
        assert stored.nearest(7, codes[0].tobytes(), 5) == []


def test_before_any_training_it_finds_taught_photos_and_weighings(store, backbone, tmp_path, greengrocer):
    teach_folder(store, draw_photos(tmp_path / "photos", 2))
    sale = sell(store, CARROT, scene("apple", 7, 3))
    (query,) = save_scenes(tmp_path / "query", "apple", [9], 3)
    found = greengrocer.json("similar", query, "--count=3", "--store", store.folder)
    assert sorted((each["label"], each["sale"]) for each in found) == [("Apples", None)] * 2 + [("Carrots", sale)]
    assert greengrocer.json("similar", sale, "--store", store.folder)[0]["code"] == APPLE.code
    assert "not a picture" in greengrocer.refusal("similar", store.folder / "settings.toml", "--store", store.folder)

    forget(store, [APPLE.code], "test")
    (index,) = store.folder.glob("photos/codes-*.sqlite")
    for _ in "as it is", "damaged":
        (group,) = find_similar(store, PhotoHasher(backbone), query)
        assert [each.sale for each in group.matches] == [sale] + [None] * 4
        index.write_bytes(b"not a database" * 100)


def test_before_any_training_two_kinds_of_produce_are_told_by_region(make_store, backbone):
    def parts(store, *drawn):
        return {each.product for each in Fitter(store, backbone).build_recogniser().recognise(scene(*drawn)).mixed}

    store = make_store()
    assert parts(store, "apple", 0, 2, "carrot") == {APPLE.code, CARROT.code}
    assert parts(store, "banana", 0, 3) == set()
    assert parts(make_store(edit=with_settings(camera={"warn_of_mixed": False})), "apple", 0, 2, "carrot") == set()
    basket = product(BANANA.code, "Bananas", "1", recipe="banana; apple")
    assert parts(make_store(products=[*PRODUCTS[:1], basket]), "apple", 0, 2, "banana") == set()
