"""Which columns identify a model's rows."""

from collections.abc import Iterator, Sequence

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.services.insight.diff import Pair
from sqlmagic_models.sql import sql_text


def given_key(words: Sequence[str], pairs: Sequence[Pair], node: Node) -> list[str]:
    """Resolve the key that the user gave. Each word is one column, or several with commas."""
    key = []
    for word in words:
        for name in [word] if _find(word, pairs) else word.split(","):
            if not (pair := _find(name.strip(), pairs)):
                names = [pair.name for pair in pairs]
                hint = suggest(name, names) or f"Its columns are {', '.join(names)}."
                raise SqlmagicError(f"The key '{name}' is not a column of {node.label}.", hint=hint)
            if not pair.is_shared:
                side = "built table" if pair.new else "current SQL"
                raise SqlmagicError(f"The key '{name}' is not in the {side} of {node.label}.")
            key.append(pair.name)
    return list(dict.fromkeys(key))


def declared_key(node: Node, tests: Sequence[Node], pairs: Sequence[Pair]) -> list[str]:
    """Return the first declared key that both sides have. An expression counts as its columns."""
    for parts in _declarations(node, tests):
        found = [_columns_in(str(part), pairs) for part in parts]
        key = [pair for columns in found for pair in columns]
        if key and all(found) and all(pair.is_shared for pair in key):
            return list(dict.fromkeys(pair.name for pair in key))
    return []


def _declarations(node: Node, tests: Sequence[Node]) -> Iterator[list[object]]:
    yield as_list(node.config.get("unique_key"))
    for test in (each.test for each in tests if each.test and not each.config.get("where")):
        if test.name == "unique":
            yield as_list(test.arguments.get("column_name"))
        elif test.name == "unique_combination_of_columns":
            yield as_list(test.arguments.get("combination_of_columns"))


def _columns_in(part: str, pairs: Sequence[Pair]) -> list[Pair]:
    words = (
        [part]
        if _find(part, pairs)
        else [token[0] for token in sql_text.tokens(part.replace("`", '"'))]
    )
    return [pair for word in words if (pair := _find(word, pairs))]


def _find(name: str, pairs: Sequence[Pair]) -> Pair | None:
    name = name.strip('"`')
    matches = (p for fold in (str, str.lower) for p in pairs if fold(p.name) == fold(name))
    return next(matches, None)
