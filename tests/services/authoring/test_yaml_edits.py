"""Edits to YAML in many styles change the wanted values, and no byte outside them."""

import random

import pytest
import yaml

from sqlmagic_models import SqlmagicError
from sqlmagic_models.services.authoring.front_matter import YamlEntry, named
from sqlmagic_models.services.authoring.yaml_edits import edited, values_of

WORDS = ["plain", "'single'", '"dou\\"ble"', "ünï 😀", "yes", "007", "'{{ doc(\"x\") }}'", ""]
TEXTS = ["a: b", "it's", "#hash", "null", "1.0", "two\nlines", " edge ", "😀", "[x]", "- y", "\t"]


def entry_lines(rng, name, margin):
    """One model, in a style of its own."""
    if rng.random() < 0.2:
        return [f"{margin}- {{name: {name}, columns: [{{name: id}}]}}  # flow"]
    dash = rng.choice(["- ", "-   "])
    inner = margin + " " * len(dash)
    nested = inner + rng.choice(["", "  ", "    "])
    description = rng.choice(
        [
            [f"description: {rng.choice(WORDS)}{rng.choice(['', '  # why', ' '])}"],
            [f"description: {rng.choice(['|', '>', '>-'])}", "  # text", "", "  - more"],
            ["description: runs", "  on"],
        ]
    )
    keys = [
        [inner + line if line else "" for line in description],
        [
            f"{inner}columns:  # all",
            f"{nested}- name: id",
            f"{nested}  data_tests: {rng.choice(['[unique]', '[ unique , ]', '[]', ''])}",
            *rng.choice([[], [""], ["# far left"], [f"{nested}  # under"]]),
            f"{nested}- name: 'n'",
        ],
    ]
    rng.shuffle(keys)
    keys.insert(
        rng.choice([0, 0, 0, 1]),
        [f"{inner}name: {rng.choice(['%s', chr(34) + '%s' + chr(34)]) % name}"],
    )
    lines = [line for key in keys for line in key]
    return [margin + dash + lines[0].lstrip(), *lines[1:]]


def document(rng):
    """The text before, of and after the entry of `m`."""
    margin, ends = rng.choice(["", "  ", "    "]), rng.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])

    def others(names):
        gaps = [[], [""], [f"{margin}# between"], ["  ", "# far left"]]
        chosen = names[: rng.randrange(3)]
        return [x for name in chosen for x in (*rng.choice(gaps), *entry_lines(rng, name, margin))]

    head = [*rng.choice([[], ["---"], ["# top", "version:   2"]]), "models: # ours", *others("ab")]
    tail = [*others("yz"), *rng.choice([[], ["# end"], ["seeds:", "- name: m"]])]
    parts = [head, entry_lines(rng, "m", margin), tail]
    before, own, after = ("".join(line + rng.choice(ends) for line in part) for part in parts)
    return rng.choice(["", "\ufeff"]) + before, own, after.rstrip() if rng.random() < 0.3 else after


def is_within(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize("seed", range(6))
def test_front_matter_changes_its_own_entry_and_no_other_byte(seed):
    rng, entry = random.Random(seed), YamlEntry("f.yml", "models", "m")
    for _ in range(50):
        before, own, after = document(rng)
        text = before + own + after
        shown = entry.front_matter(text)
        assert entry.with_front_matter(text, shown) == text
        meta = {"meta": {"note": rng.choice(TEXTS)}}
        new = entry.with_front_matter(text, shown + yaml.safe_dump(meta))
        assert new.startswith(before) and new.endswith(after) and is_within(text, new)
        wanted = yaml.safe_load(text)
        named(wanted, "models", "m").update(meta)
        assert yaml.safe_load(new) == wanted
        replaced = entry.with_front_matter(text, "description: other\n")
        assert replaced.startswith(before) and replaced.endswith(after)
        assert entry.values(replaced) == {"name": "m", "description": "other"}


@pytest.mark.parametrize("seed", range(6))
def test_added_values_only_add_bytes_and_removed_ones_only_remove(seed):
    rng = random.Random(seed)
    for _ in range(50):
        before, own, after = document(rng)
        text = before + own + after
        wanted = values_of(text, "f.yml")
        column = named(named(wanted, "models", "m"), "columns", rng.choice(["id", *TEXTS]))
        column["data_tests"] = [*(column.get("data_tests") or ()), {"x": {"values": TEXTS}}]
        new = edited(text, wanted, "f.yml")
        assert yaml.safe_load(new) == wanted
        assert new.startswith(before) and new.endswith(after)
        assert is_within(text.replace(" []", ""), new)

        wanted = values_of(text, "f.yml")
        named(wanted, "models", "m")["name"] = "renamed"
        assert edited(text, wanted, "f.yml").replace("renamed", "m") == text

        wanted["models"] = [model for model in wanted["models"] if model["name"] != "renamed"]
        if wanted["models"]:
            assert edited(text, wanted, "f.yml") == before + after


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only this",
        "---\n",
        "version: 2",
        "models:\n",
        "models: []  # none\n",
        "{version: 2}\n",
        "models:\n- name: a\n  description: |+\n    kept\n\n\nversion: 2\n",
        "models:\n- name: a\n  description: |\n    ends the file",
    ],
)
def test_an_entry_is_added_to_any_file(text):
    entry = YamlEntry("f.yml", "models", "m")
    new = entry.with_front_matter(text, "description: x\n")
    assert entry.values(new) == {"name": "m", "description": "x"}
    assert is_within(text.replace(" []", ""), new)
    other = YamlEntry("f.yml", "models", "a")
    assert other.values(new) == other.values(text)


def test_an_edit_never_reaches_another_entry_through_an_anchor():
    text = "models:\n- name: a\n  meta: &shared {x: 1}\n- name: b\n  meta: *shared\n"
    with pytest.raises(SqlmagicError, match="anchor"):
        YamlEntry("f.yml", "models", "a").with_front_matter(text, "meta: &shared {x: 2}\n")
    b = YamlEntry("f.yml", "models", "b")
    assert b.front_matter(text) == "meta:\n  x: 1\n"
    new = b.with_front_matter(text + "  # stays\n", "meta: {x: 2}\n")
    assert new == text.replace(" *shared", "\n    x: 2") + "  # stays\n"
