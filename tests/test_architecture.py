"""The maps of the code stay true: each package's docstring, and docs/architecture.md."""

import ast
import re
from pathlib import Path

import grimp
import pytest

from testkit.paths import ROOT

TOP_PACKAGES = ("kiosk", "hardware", "models", "training")


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(*TOP_PACKAGES, cache_dir=None)


def source_files():
    return [file for package in TOP_PACKAGES for file in (ROOT / package).rglob("*.py")]


def is_imported_from_outside(imports, module, package):
    importers = imports.find_modules_that_directly_import(module)
    return any(not importer.startswith(f"{package}.") for importer in importers)


def test_a_package_names_the_modules_that_other_packages_import(imports):
    unnamed = []
    for init in (file for file in source_files() if file.name == "__init__.py"):
        package = ".".join(init.parent.relative_to(ROOT).parts)
        docstring = ast.get_docstring(ast.parse(init.read_text()))
        for module in imports.find_children(package):
            name = module.rpartition(".")[2]
            if is_imported_from_outside(imports, module, package) and not re.search(rf"\b{name}\b", docstring):
                unnamed.append(module)
    assert unnamed == []


def test_the_files_that_the_architecture_page_names_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`([\w/]+(?:\.py|\.toml|\.sql|/))`", page)
    folders = [ROOT, ROOT / "kiosk"]
    missing = [name for name in named if "/" in name and not any(Path(folder, name).exists() for folder in folders)]
    assert named
    assert missing == []


def names_in_code(file):
    """Return the identifiers of a file, and its strings of one word, such as tables' names. Comments do not count."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text())):
        for field in ("id", "name", "attr", "value"):
            text = getattr(node, field, None)
            if isinstance(text, str):
                names.add(text)
    return names


def test_the_names_on_the_architecture_page_are_in_the_code():
    page = (ROOT / "docs/architecture.md").read_text()
    known = {"user_version", "datetime"}.union(*map(names_in_code, source_files()))
    named = re.findall(r"`([A-Za-z_][\w.]*)(?:\([^`]*\))?`", page)
    identifiers = [name for name in named if not name.endswith((".py", ".toml", ".po"))]
    assert identifiers
    assert [name for name in identifiers if not set(name.split(".")) <= known] == []
