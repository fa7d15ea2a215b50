import pytest

from kiosk.errors import UserError
from kiosk.retraining.sheets import read_labels, take_recipes
from kiosk.storage.catalog import read_products
from tests.helpers import APPLE, BANANA, CARROT, product, stock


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
    found = read_labels(store, tmp_path / "labels.csv")
    assert found.mixtures == [(tmp_path / "a/1.jpg", (APPLE.code, CARROT.code))]
    assert (found.photos, found.skipped) == ([(tmp_path / "2.jpg", BANANA)], [])


def test_bad_rows_are_named(store, tmp_path):
    (file := tmp_path / "labels.csv").write_text("photo,labels\n1.jpg,Apples;Pears\n2.jpg,\n")
    with pytest.raises(UserError, match=r'line 2: No product .* "Pears".\n.*line 3: it has no label'):
        read_labels(store, file)
    file.write_text("code,name\n1,2\n")
    with pytest.raises(UserError, match="columns photo and labels"):
        read_labels(store, file)


def test_an_ingredient_list_fills_only_empty_recipes(store, tmp_path):
    stock(store, product("1", "Greek salad", "9"), product("2", "Coleslaw", "9", recipe="白菜，胡萝卜。"))
    (tmp_path / "ingredients.csv").write_text("dish,ingredients\ngreek_salad,Feta, olives\nColeslaw,x\nSoup,y\n")
    assert [cause[:7] for _, cause in take_recipes(store, tmp_path / "train", "test")] == ["line 4:"]
    assert [each.ingredients for each in read_products(store)[:2]] == [("feta", "olives"), ("白菜", "胡萝卜")]
