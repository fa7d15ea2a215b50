"""The tables of labels and of ingredients that may come with training photos."""

import pytest

from kiosk.errors import UserError
from kiosk.retraining.label_files import import_ingredients, read_labels
from kiosk.storage.catalog import read_products
from testkit.products import APPLE, BANANA, CARROT, add_products, product


@pytest.mark.parametrize(
    "text",
    [
        "photo,split,labels\na/1.jpg,train,Apples;4562\n2.jpg,train,bananas\n3.jpg,test,Apples\n",
        '\ufeffPhoto;Labels\r\na\\1.jpg;"Apples; Carrots"\r\n\r\n2.jpg;Bananas\r\n',
        "photo;labels\na/1.jpg;Apples;Carrots\n2.jpg;Bananas;\n",
        "照片,标签\na/1.jpg,Apples、Carrots\n2.jpg,Bananas\n",
        "labels\tfile\nApples, Carrots, Apples\ta/1.jpg\nBananas\t2.jpg\n",
    ],
)
def test_a_table_of_labels_as_people_save_it(store, tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    labelled = read_labels(store, tmp_path / "labels.csv")
    assert labelled.mixed_photos == [(tmp_path / "a/1.jpg", (APPLE.code, CARROT.code))]
    assert labelled.photos == [(tmp_path / "2.jpg", BANANA)]
    assert labelled.skipped == []


def test_bad_rows_are_named(store, tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("photo,labels\n1.jpg,Apples;Pears\n2.jpg,\n")
    with pytest.raises(UserError, match=r'line 2: No product .* "Pears".\n.*line 3: it has no label'):
        read_labels(store, file)


def test_a_table_without_the_two_columns_is_refused(store, tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("code,name\n1,2\n")
    with pytest.raises(UserError, match="columns photo and labels"):
        read_labels(store, file)


def test_an_ingredient_list_fills_only_empty_recipes(store, tmp_path):
    add_products(store, product("1", "Greek salad", "9"), product("2", "Coleslaw", "9", recipe="白菜，胡萝卜。"))
    (tmp_path / "ingredients.csv").write_text("dish,ingredients\ngreek_salad,Feta, olives\nColeslaw,x\nSoup,y\n")
    ((_, cause),) = import_ingredients(store, tmp_path / "train", "test")
    assert cause.startswith("line 4:")
    ingredients = {product.code: product.ingredients for product in read_products(store)}
    assert ingredients["1"] == ("feta", "olives")
    assert ingredients["2"] == ("白菜", "胡萝卜")
