"""Photos that staff chose reach every scale, and are removed everywhere."""

import hashlib
import json
from dataclasses import replace

from kiosk.storage.photos import (
    ExampleSource,
    find_picture,
    read_examples,
    remove_examples,
    save_examples,
    save_picture,
)
from testkit.hub import edit, sync
from testkit.photos import add_example
from testkit.products import APPLE, CARROT


def test_taught_photos_and_pictures_are_shared_but_not_photos_of_sales(chain, pair):
    one, two = pair
    taught = add_example(one, "a", APPLE)
    add_example(one, "b", APPLE, ExampleSource.DOUBTFUL)
    add_example(one, "c", APPLE, ExampleSource.SALE)
    picture = save_picture(one, b"picture")
    edit(one, APPLE, picture=picture)
    sync(one, two)
    assert read_examples(two) == [taught]
    assert two.paths.example_photo(taught.id).read_bytes() == b"a" * 1000
    assert find_picture(two, picture).read_bytes() == b"picture"
    assert chain.query("SELECT count(*) FROM files") == [(2,)]


def test_an_accepted_photo_is_shared_and_a_removed_one_is_deleted_everywhere(chain, pair):
    one, two = pair
    taught = add_example(one, "a", APPLE)
    doubtful = add_example(one, "b", APPLE, ExampleSource.DOUBTFUL)
    from_sale = add_example(one, "c", APPLE, ExampleSource.SALE)
    sync(one, two)
    accepted = replace(doubtful, product=CARROT.code, source=ExampleSource.ACCEPTED)
    save_examples(one, [accepted], "Kim")
    remove_examples(two, [taught], "Kim")
    sync(one, two, one)
    assert read_examples(two) == [accepted]
    assert read_examples(one) == [accepted, from_sale]
    assert not one.paths.example_photo(taught.id).exists()
    assert chain.query("SELECT count(*) FROM files WHERE name LIKE '%aaaa%'") == [(0,)]


def test_the_hub_deletes_only_old_and_damaged_models(chain):
    scale = chain.add("One")
    manifest = json.dumps({"checksums": {"weights": hashlib.sha256(b"good").hexdigest()}}).encode()

    def send(version, weights):
        for name, data in ("weights", weights), ("manifest.json", manifest):
            connection.execute("INSERT INTO files VALUES (%s, 0, %s)", [f"models/{version}/{name}", data])

    def left_after(call):
        connection.execute(f"SELECT {call}")
        return sorted({name.split("/")[1] for (name,) in chain.query("SELECT name FROM files")})

    with chain.connect(scale) as connection:
        for version in "a", "b", "c":
            chain.insert_change(scale, "model_choices", version, {"version": version})
        send("a", b"good")
        send("b", b"good")
        assert left_after("prune_models()") == ["a", "b"]
        send("c", b"bad")
        assert left_after("prune_models()") == ["b", "c"]
        assert left_after("discard_damaged_model('b'), discard_damaged_model('c')") == ["b"]
