"""The shipped table of kinds is whole and agrees with the backbone's classifier."""

import re
import subprocess
import sys
from collections import defaultdict

import pytest

from kiosk.catalog.kinds.lexicon import PARTS, WordRole, listed_words, load_lexicon, phrase_keys
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.table import LANGUAGES, SECTIONS, all_entries, all_kinds, read_data, word_lists
from testkit.paths import ROOT


def written_entries():
    return [entry for section in SECTIONS for entry in read_data(section).items()]


def test_there_are_enough_kinds_and_no_id_is_used_twice():
    assert len(all_kinds()) == len(written_entries()) >= 300


def test_ids_are_kebab_case_and_keys_are_known():
    known = {*LANGUAGES, "parent", "cultivars", "marks", "colour", "loosely", "dried", "wordnet", "looks_like"}
    known |= {"parts", "namesake"}
    for kind_id, fields in written_entries():
        assert re.fullmatch(r"[a-z]+(-[a-z]+)*", kind_id)
        assert fields.keys() <= known, kind_id


def test_references_lead_to_kinds_and_varieties_are_one_level_deep():
    kinds = all_kinds()
    for entry in all_entries().values():
        assert kinds[entry.kind.family].parent is None, entry.kind.id
        assert {*entry.loosely, entry.dried} <= {*kinds, None}, entry.kind.id
        assert set(entry.colours) <= word_lists()["en"]["colours"].keys(), entry.kind.id
        assert set(entry.parts) <= set(PARTS.values()), entry.kind.id


def test_only_a_top_level_kind_without_classes_has_look_alikes():
    assert [
        kind.id
        for kind in all_kinds().values()
        if kind.look_alike_class_indices and (kind.class_indices or kind.parent)
    ] == []


def test_no_class_belongs_to_two_kinds():
    rows = [row for kind in all_kinds().values() for row in kind.class_indices]
    assert len(rows) == len(set(rows))


def test_two_bamboo_shoots_share_one_prior():
    winter = all_kinds()["winter-bamboo-shoot"]
    lei = all_kinds()["lei-bamboo-shoot"]
    assert winter.family == lei.family == "bamboo-shoot"
    assert all_kinds()["bamboo-shoot"].class_indices


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_kind_has_a_name(language):
    for kind in all_kinds().values():
        assert kind.names[language] and all(kind.names[language]), kind.id


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_name_is_claimed_by_two_kinds(language):
    owners = defaultdict(set)
    for entry in all_entries().values():
        for key in phrase_keys(entry.kind.names[language] + entry.cultivars, language):
            owners[key].add(entry.kind.id)
    assert {key: ids for key, ids in owners.items() if len(ids) > 1} == {}


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_name_finds_its_own_kind(language):
    names = [
        (name, entry.kind) for entry in all_entries().values() for name in entry.kind.names[language] + entry.cultivars
    ]
    assert [name for name, kind in names if match_kind(name, language) is not kind] == []


def test_false_friends_are_settled_on_purpose():
    read_otherwise = {
        (language, name)
        for kind in all_kinds().values()
        for language in LANGUAGES
        for name in kind.names[language]
        if match_kind(name) is not kind
    }
    assert read_otherwise == {
        ("en", "citron"),
        ("en", "prune"),
        ("en", "raisin"),
        ("de", "Yams"),
        ("de", "Radi"),
        ("fr", "chicorée"),
        ("fr", "endive"),
        ("fr", "pomelo"),
        ("es", "pomelo"),
    }


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_word_for_goods_has_the_stem_of_a_harmless_word(language):
    roles = load_lexicon(language).roles
    assert [
        key for key in phrase_keys(listed_words(language, "fillers"), language) if roles[key] is WordRole.GOODS
    ] == []
    assert [key for key in phrase_keys(listed_words(language, "goods"), language) if roles[key] is WordRole.NAME] == []


def test_importing_reads_no_data():
    check = "from kiosk.catalog.kinds import matching, table; assert table.all_entries.cache_info().currsize == 0"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=ROOT)


@pytest.mark.torch
def test_every_row_is_its_synset_in_the_classifier():
    synsets = pytest.importorskip("timm.data").ImageNetInfo("imagenet-22k").label_names()
    for kind_id, fields in written_entries():
        for synset, row in (fields.get("wordnet", {}) | fields.get("looks_like", {})).items():
            assert synsets[row] == synset, kind_id
