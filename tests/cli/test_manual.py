"""The manual's commands are run, page by page, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from kiosk.cli.main import app
from tests.helpers import PRODUCTS, ROOT, product, save_scenes, setting, trade

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These open a window, need devices or train for minutes. Other tests run them; here only their words are checked.
RUN_ELSEWHERE = re.compile(r"demo|run|office|doctor|train(?! --export)|model (use|import)")


def commands_of(page):
    lines = (
        line for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL) for line in block.splitlines()
    )
    found = (re.match(r"(?:greengrocer|\./run(?! test| benchmark)) (.*)", line) for line in lines)
    return [shlex.split(each[1], comments=True) for each in found if each]


def check_words(words):
    command, words = get_command(app), list(words)
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= options


@pytest.mark.parametrize("page", [each for each in PAGES if commands_of(each)], ids=lambda page: page.name)
def test_a_pages_commands_work(page, make_store, tmp_path, monkeypatch, request, backbone):
    more = product("7310", "Winter stalks", "2.00"), product("7311", "Loose yellows", "2.00")
    trade(store := make_store(products=[*PRODUCTS, *more], edit=setting(store={"name": "Harbour"})), 10)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "GREENGROCER_STORE", str(tmp_path / "new" if ["init"] in (c[:1] for c in commands_of(page)) else store.folder)
    )
    shutil.copy(save_scenes(tmp_path / "photos/4011", "banana", range(4))[0], tmp_path / "photos/4011/blurred.jpg")
    save_scenes(tmp_path / "photos/Apples", "apple", range(4))
    save_scenes(tmp_path / "shots", "banana", [5])
    (tmp_path / "stick").mkdir()
    (tmp_path / "harbour.csv").write_text("code,price\n3001,3.49\n")
    (tmp_path / "till.csv").write_text("SKU,Name,Size,Unit,Price [North],Price [South]\n7,Dill,2,Bd,0.99,1.20\n")
    (tmp_path / "bare.csv").write_text("8,Leek,2.49\n")
    places = {"/media/stick": "stick"}
    if page.name == "hub.md":
        places["postgresql://greengrocer@hub.local/greengrocer"] = request.getfixturevalue("chain").url

    for words in commands_of(page):
        check_words(words)
        if not RUN_ELSEWHERE.match(" ".join(words)):
            elsewhere = ["--store", "desk"] * ("--office" in words)
            done = CliRunner().invoke(app, [places.get(each, each) for each in words] + elsewhere, input="1234\n")
            assert done.exit_code == 0, (words, done.output, done.exception)


def test_the_commands_and_options_that_the_text_names_exist():
    names = "|".join(get_command(app).commands)
    for page in PAGES:
        for text in re.findall(rf"`(?:greengrocer )?((?:{names}) (?:[a-z]+|[^`]*--)[^`]*)`", page.read_text()):
            check_words(text.split())


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in (
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ), (page.name, anchor)
