"""The manual's commands are run, page by page, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from kiosk.cli.main import app
from testkit.paths import ROOT
from testkit.photos import save_scenes
from testkit.products import PRODUCTS, product, with_settings
from testkit.sales import record_random_sales

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These open a window, need devices or train for minutes. Other tests run them; here only their words are checked.
RUN_ELSEWHERE = re.compile(r"demo|run|office|doctor|train(?! --export)|model (use|import)")


def commands_of(page):
    """Return the `greengrocer` commands in a page's sh blocks, each as a list of words."""
    commands = []
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.splitlines():
            if found := re.match(r"(?:greengrocer|\./run(?! test| benchmark| translations)) (.*)", line):
                commands.append(shlex.split(found[1], comments=True))
    return commands


def check_words(words):
    """Check that a command exists, and has the options that the words name."""
    command = get_command(app)
    words = list(words)
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= options


def write_example_files(folder):
    """Make the photos and price lists that the manual's commands name."""
    bananas = save_scenes(folder / "photos/4011", "banana", range(4))
    shutil.copy(bananas[0], folder / "photos/4011/blurred.jpg")
    save_scenes(folder / "photos/Apples", "apple", range(4))
    save_scenes(folder / "shots", "banana", [5])
    (folder / "stick").mkdir()
    (folder / "harbour.csv").write_text("code,price\n3001,3.49\n")
    (folder / "till.csv").write_text("SKU,Name,Size,Unit,Price [North],Price [South]\n7,Dill,2,Bd,0.99,1.20\n")
    (folder / "bare.csv").write_text("8,Leek,2.49\n")


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_a_pages_commands_work(page, make_store, tmp_path, monkeypatch, request, backbone):
    unknown_kinds = [product("7310", "Winter stalks", "2.00"), product("7311", "Loose yellows", "2.00")]
    store = make_store(products=[*PRODUCTS, *unknown_kinds], edit=with_settings(store={"name": "Harbour"}))
    record_random_sales(store, 10)
    write_example_files(tmp_path)
    commands = commands_of(page)
    makes_own_store = any(words[0] == "init" for words in commands)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GREENGROCER_STORE", str(tmp_path / "new" if makes_own_store else store.folder))
    replacements = {"/media/stick": "stick"}
    if page.name == "hub.md":
        replacements["postgresql://greengrocer@hub.local/greengrocer"] = request.getfixturevalue("chain").url

    for words in commands:
        check_words(words)
        if RUN_ELSEWHERE.match(" ".join(words)):
            continue
        arguments = [replacements.get(word, word) for word in words]
        if "--office" in words:  # the office is another machine
            arguments += ["--store", "desk"]
        done = CliRunner().invoke(app, arguments, input="1234\n")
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
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in anchors, (page.name, anchor)
