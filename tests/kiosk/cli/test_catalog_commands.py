"""The `catalog` commands."""

import pytest

from testkit.photos import save_scenes
from testkit.products import PRICE_LIST_ROWS


@pytest.mark.slow
def test_an_import_is_listed_and_a_bad_one_changes_nothing(greengrocer):
    imported = greengrocer.init_with_products(PRICE_LIST_ROWS)
    assert (imported["added"], imported["recognised"], imported["need_photos"]) == (4, 3, ["9"])
    listed = greengrocer.json("catalog", "list")
    assert [(row["code"], row["price"], row["per"]) for row in listed[:2]] == [
        ("9", "1.00", "100g"),
        ("00021", "3.99", "kg"),
    ]
    assert "[b]House special[/b]" in greengrocer("catalog", "list").stdout

    (greengrocer.folder / "bad.csv").write_text("code,price\n4011,1.00\n21,free\n")
    assert 'line 3: "free" is not a price' in greengrocer.refusal("catalog", "import", "bad.csv")
    assert "missing.csv: No such file" in greengrocer.refusal("catalog", "import", "missing.csv")
    assert "already holds a store" in greengrocer.refusal("init")
    assert greengrocer.json("catalog", "list") == listed
    assert greengrocer.json("catalog", "match", "9", "--kind", "韭菜")[0]["kind"] == "garlic-chive"


@pytest.mark.slow
def test_leaps_and_bad_rows_on_the_command_line(greengrocer):
    greengrocer.init_with_products(["1,Figs,39.80,kg", "2,Leek,2.00,kg"])
    (greengrocer.folder / "a.csv").write_text("code,price\n1,3.98\n2,2.20\n")
    (greengrocer.folder / "b.csv").write_text("code,price\n1,3.98\n2,2.20\n3,x\n")
    assert "--accept-leaps" in greengrocer.refusal("catalog", "import", "a.csv")
    assert "--accept-leaps" in greengrocer.refusal("catalog", "price", "Figs", "3.98")
    shown = greengrocer("catalog", "import", "a.csv", "--dry-run").stdout
    assert shown.startswith("! 1 Figs: price 39.80 -> 3.98 (a leap)\n~ 2 Leek: price 2.00 -> 2.20\n")
    (done,) = greengrocer.json("catalog", "import", "b.csv", "--skip-bad-rows")
    assert (done["changed"], done["held"]) == (1, [{"code": "1", "old": "39.80", "new": "3.98"}])
    assert [row["line"] for row in done["skipped"]] == [4]
    assert greengrocer.json("catalog", "import", "a.csv", "--accept-leaps")[0]["changed"] == 1
    assert greengrocer.json("catalog", "price", "Figs", "39.80", "--accept-leaps")[0]["price"] == "39.80"
    assert greengrocer.json("catalog", "export", "scale.txt", "--layout", "mgv")[0]["products"] == 2


@pytest.mark.slow
def test_a_price_list_s_own_words_a_dry_run_and_an_export(greengrocer):
    greengrocer.init_with_products(["4011,Bananas,1.99,kg"])
    (greengrocer.folder / "till.csv").write_text(
        "Nr. intern;Text;VK brutto;ME\n4011;Bananas;2,19;kg\n7;Radieschen;0,99;Bd\n"
    )
    assert '--column "Nr. intern=code"' in greengrocer.refusal("catalog", "import", "till.csv")
    words = [
        "--unit",
        "Bd=each",
        *(f"--column={answer}" for answer in ("Nr. intern=code", "Text=name", "VK brutto=price", "ME=per")),
    ]
    shown = greengrocer("catalog", "import", "till.csv", "--dry-run", *words).stdout
    assert "~ 4011 Bananas: price 1.99 -> 2.19\n+ 7 Radieschen 0.99/Bd\n" in shown
    assert greengrocer.json("catalog", "import", "till.csv", *words)[0]["changed"] == 1
    assert greengrocer.json("catalog", "export", "out.xlsx")[0]["products"] == 2
    assert greengrocer.json("catalog", "import", "out.xlsx")[0]["unchanged"] == 2
    save_scenes(greengrocer.folder / "pictures", "banana", [1, 2])[0].rename(greengrocer.folder / "pictures/4011.jpg")
    (done,) = greengrocer.json("catalog", "pictures", "pictures")
    assert (done["pictures"], len(done["skipped"])) == (1, 1)
