import unicodedata

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from docsaga.events.front_matter import FrontMatter, body_of, ours
from docsaga.participants.stores.interface import require_valid_key
from docsaga.sources import keys

PIECES = [
    "a",
    "A",
    ".docx",
    ".md",
    ".pictures",
    "é",
    "e\u0301",
    "я" * 60,
    "#",
    ":",
    "_",
    ".",
    " ",
    "\\",
    "\\xe9",
    "\udce9",
    "\n",
]
NAMES = st.lists(st.sampled_from([*PIECES, ".docsaga"]), min_size=1, max_size=4).map("".join)
PATHS = st.lists(NAMES, min_size=1, max_size=5).map("/".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sets(PATHS, max_size=12), st.sampled_from(["folder:/m/", "azure://a/c/", "couchdb://h/d/"]), st.booleans())
def test_every_path_gets_keys_that_the_store_takes_and_that_stand_in_no_others_way(raw_paths, location, restricted):
    paths = [keys.path_text(path) for path in raw_paths]
    twins = [keys.folded(path) for path in paths]
    stems = [
        keys.stem_for(
            path, "", location, like_windows=restricted, collides=restricted and twins.count(keys.folded(path)) > 1
        )
        for path in paths
    ]
    used = [stem + end for stem in stems for end in (".md", ".chunks.jsonl", ".pictures/12-345/0001.jpeg")]
    for key in used:
        require_valid_key(key)
        assert not key.startswith("_") or not location.startswith("couchdb")
        assert "/.docsaga" not in f"/{key}"
    seen = [keys.folded(key) if restricted else key for key in used]
    assert len(set(seen)) == len(seen) == 3 * len(raw_paths)
    assert not any(other.startswith(f"{key}/") for key in seen for other in seen)


@pytest.mark.parametrize("location", ["folder:/m/", "azure://a/c/", "couchdb://h/d/"])
@pytest.mark.parametrize("path", ["a//b.txt", "/b.txt", "./b.txt", "../../b.txt", "a\\b.txt", "..\\a/b", "//b.txt"])
def test_a_key_that_is_no_path_gets_a_name_that_no_other_key_gets_even_by_being_called_that(path, location):
    stems = [keys.stem_for(path, "", location)]
    for _ in range(3):
        stems.append(keys.stem_for(stems[-1], "", location))
    stems += [keys.stem_for(each, "", location) for each in ("a/b.txt", "b.txt", "a_b.txt", "a/./b.txt", "a/_/b.txt")]
    assert len(set(stems)) == len(stems)
    for stem in stems:
        require_valid_key(f"{stem}.md")


@pytest.mark.parametrize(
    "path", ["hr/leave.docx", "Отчёт #2 (май).docx", "a.docx.md", unicodedata.normalize("NFD", "é.pdf"), "a:b?.pdf"]
)
def test_a_name_that_the_store_takes_stays_as_it_is(path):
    assert keys.stem_for(path, "team/", "cos://host/bucket/") == f"team/{path}"


@pytest.mark.parametrize("path", ["sales_plan~20240101.docx", "q_1~deadbeef/a.txt", "_" * 200 + "~20240101.txt"])
def test_a_name_that_only_has_the_shape_of_a_changed_one_stays_as_in_earlier_releases(path):
    assert keys.stem_for(path, "", "folder:/m/") == path


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text() | st.sampled_from(["---\n", "a: b #c", "\x85\u2028", "007", "null"]))
def test_any_path_stays_text_in_front_matter(path):
    fields = FrontMatter(path, "0" * 64, "1e3", 2, "docling 2.1", ["no"])
    assert FrontMatter.read(f"{fields.text()}Text".encode()) == fields
    assert yaml.safe_load(fields.text().removesuffix("---\n\n")) == {
        name: getattr(fields, name) for name in fields.__struct_fields__
    }


@settings(derandomize=True, max_examples=200, deadline=None)
@given(PATHS)
def test_a_path_comes_back_from_its_text(path):
    text = keys.path_text(path)
    assert (keys.raw_path(text), keys.is_path_text(text)) == (path, True)


@pytest.mark.parametrize(
    "markdown",
    [
        b"---\nsource: a.txt\nsha256: 0012\nid: a-1\nrevision: 2\nwarnings:\ntags:\n  - mine\n---\nText",
        b"\xef\xbb\xbf---\r\n# Mine\r\n{id: a-1, revision: '2', source: 'a.txt', sha256: '0012'}\r\n---\r\n\r\nText",
    ],
)
def test_front_matter_that_an_editor_has_rewritten_is_still_ours(markdown):
    assert (ours(markdown, "a-1"), body_of(markdown)) == (FrontMatter("a.txt", "0012", "a-1", 2), b"Text")
    assert ours(markdown, "a-2") is None


@pytest.mark.parametrize("block", [b"sha256", b"- sha256", b"sha256: [", b"sha256: " + b"[" * 9000, b"sha256: \xff"])
def test_front_matter_that_cannot_be_read_is_nobodys(block):
    assert FrontMatter.read(b"---\n" + block + b"\n---\n") is None
