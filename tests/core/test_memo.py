from collections import Counter

import pytest

from sqlmagic_models import SqlmagicError
from sqlmagic_models.core.memo import Memo, memoised, observed, same


class World:
    def __init__(self, **values):
        self.memo = Memo()
        self.values = values
        self.calls = Counter()

    def change(self, **values):
        self.values |= values
        self.memo.refresh()


@observed
def read(world, name):
    return world.values.get(name)


@memoised
def sign(world, name):
    world.calls["sign"] += 1
    if read(world, name) is None:
        raise SqlmagicError(f"no {name}")
    return read(world, name) >= 0


@memoised
def chosen(world):
    world.calls["chosen"] += 1
    return sign(world, read(world, "which"))


def test_a_function_runs_again_only_when_a_read_differs():
    world = World(which="a", a=1, b=-1)
    assert chosen(world)
    world.change(b=-2)
    assert chosen(world)
    assert world.calls == {"sign": 1, "chosen": 1}
    world.change(a=2)
    assert chosen(world)
    assert world.calls == {"sign": 2, "chosen": 1}
    world.change(which="b")
    assert not chosen(world)


def test_a_failure_is_cached_and_keeps_its_reads():
    world = World(which="a")
    for _ in range(2):
        with pytest.raises(SqlmagicError, match="no a"):
            chosen(world)
    assert world.calls["sign"] == 1
    world.change(a=1)
    assert chosen(world)


def test_an_interrupted_function_runs_again():
    @memoised
    def fragile(world):
        value = read(world, "a")
        if world.values.pop("interrupt", False):
            raise KeyboardInterrupt
        return value

    world = World(a=1)
    assert fragile(world) == 1
    world.change(a=2, interrupt=True)
    with pytest.raises(KeyboardInterrupt):
        fragile(world)
    assert fragile(world) == 2


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1, True),
        (1, 1.0),
        (0.0, -0.0),
        ([1], (1,)),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ({"a": [1]}, {"a": [True]}),
    ],
)
def test_values_that_a_template_can_tell_apart_differ(a, b):
    assert not same(a, b)
    assert same(a, eval(repr(a)))
