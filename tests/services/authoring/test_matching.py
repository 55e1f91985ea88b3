"""Long lists are edited in steps that grow with their length, and no faster."""

import cProfile
import difflib
import random
import re
from itertools import pairwise

import pytest

from sqlmagic_models.services.authoring.front_matter import YamlEntry
from sqlmagic_models.services.authoring.line_diffs import diff_of
from sqlmagic_models.services.authoring.list_matching import matching
from sqlmagic_models.services.authoring.yaml_edits import dumped, edited


def calls_made_by(work, *arguments):
    with cProfile.Profile() as profile:
        work(*arguments)
    return sum(entry.callcount for entry in profile.getstats())


def columns(count, word):
    column = "  - name: c{0}\n    description: {1} {0}\n    data_tests:\n      - not_null\n"
    return "columns:\n" + "".join(column.format(n, word) for n in range(count))


def test_matched_items_are_equal_and_in_order():
    chance = random.Random(1)
    for _ in range(500):
        old, new = (chance.choices("aabbcdefgh", k=chance.randrange(12)) for _ in range(2))
        pairs = matching(old, new)
        assert all(old[i] == new[j] for i, j in pairs)
        assert all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))
        assert matching(old, old) == [(i, i) for i in range(len(old))]


def test_repeated_items_stay_with_their_neighbours_when_one_moves():
    assert matching("a-b-c-d-", "b-c-d-a-") == [(2, 0), (3, 1), (4, 2), (5, 3), (6, 4), (7, 5)]


@pytest.mark.parametrize("shape", ["list", "mapping"])
def test_removing_every_other_item_takes_linear_work(shape):
    def document(numbers):
        named = {f"c{number}": {"name": f"c{number}"} for number in numbers}
        return {"columns": named if shape == "mapping" else list(named.values())}

    small, large = (
        calls_made_by(edited, dumped(document(range(n))), document(range(0, n, 2)), "f.yml")
        for n in (200, 800)
    )
    assert large < 4.4 * small


def test_rewording_every_column_of_front_matter_takes_linear_work():
    save = YamlEntry("f.yml", "models", "m").with_front_matter
    small, large = (
        calls_made_by(save, save("", columns(n, "old")), columns(n, "new")) for n in (25, 100)
    )
    assert large < 4.4 * small


def test_the_diff_of_many_like_lines_takes_linear_work():
    small, large = (
        calls_made_by(diff_of, columns(n, "old").encode(), columns(n, "new").encode())
        for n in (125, 500)
    )
    assert large < 4.4 * small


@pytest.mark.parametrize("length", [0, 1, 20, 400])
def test_a_diff_turns_the_old_text_into_the_new(length):
    chance = random.Random(length)
    for _ in range(100):
        old = [chance.choice(["a", "b", f"line {n}"]) for n in range(length)]
        new = list(old)
        for _ in range(3):
            at = chance.randint(0, len(new))
            new[at : at + chance.randrange(3)] = chance.choices("abc", k=chance.randrange(3))
        diff = diff_of("\n".join(old).encode(), "\n".join(new).encode())
        patched = list(old)
        for start, size, body in re.findall(r"@@ -\S+ \+(\d+),?(\d*) @@\n([^@]*)", diff):
            at, lines = int(start) - (size != "0"), body.splitlines()
            was, becomes = ([n[1:] for n in lines if n[0] != sign] for sign in "+-")
            assert patched[at : at + len(was)] == was
            patched[at : at + len(was)] = becomes
        assert patched == new
        if length <= 20:
            assert diff.splitlines() == [*difflib.unified_diff(old, new, lineterm="", n=1)][2:]


def test_a_diff_shows_a_file_that_is_not_utf_8():
    old = b"\xef\xbb\xbfsame\r\ncaf\xe9\r\n"
    assert diff_of(old, "same\ncafé\n".encode()) == "@@ -1,2 +1,2 @@\n same\n-caf\ufffd\n+café"
