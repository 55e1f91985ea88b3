"""Our shortcuts around Jinja give what Jinja gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlmagic_models import SqlmagicError
from sqlmagic_models.core.errors import Place
from sqlmagic_models.templating import environments
from sqlmagic_models.templating.blocks import find_blocks
from sqlmagic_models.templating.literal_templates import plain_pieces
from sqlmagic_models.templating.scope import Scope
from sqlmagic_models.templating.template import Template

ARGUMENTS = st.sampled_from(
    [
        *("'a'", '"b"', "''", "'}}'", "'{{ x }}'", "'a' 'b'", "'''a'''", r"'\n'", "r'a'", "'é'"),
        *("1", "007", "1.5", "1_0", "-1", "true", "True", "none", "None", "x", "[]", "[1, 'a',]"),
        *("f()", "f('a', [f(1)])", "k=f(2)", "(1)", "f()()", ")", "(", "g()"),
        *("{'a': {'b': 1}}", "{}", "k=1", "k = 'v'", "\n k=[true]", "if=1", "(1, 2)", "*[1]", ""),
    ]
)
CALLS = st.builds(
    "{}f({}){}".format,
    st.sampled_from(["{{ ", "{{", "{{\n", "{{- "]),
    st.lists(ARGUMENTS, max_size=3).map(", ".join),
    st.sampled_from([" }}", "}}", " -}}", " | upper }}", " }"]),
)
TEXT = st.sampled_from(["select ", "\n", "\r\n", "{", "}", "}}", "'", " ", "{# c #}", "\x0c"])


def echo(*args, **kwargs):
    return repr((args, kwargs))


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(CALLS | TEXT, max_size=4).map("".join))
def test_a_plain_template_renders_as_jinja_does(source):
    scope = Scope()
    scope.bind(f=echo)
    try:
        expected = environments.SQL.from_string(source).render(f=echo)
    except Exception:
        with pytest.raises(SqlmagicError):
            Template(source).render(scope)
    else:
        assert Template(source).render(scope) == expected


TAGS = st.sampled_from(
    [
        *("{% if f() %}", "{%- if x -%}", "{% else %}", "{% endif %}", "{%- endif %}", "{#- c -#}"),
        *(
            "{% for x in 'ab' %}",
            "{% endfor -%}",
            "{% set x %}",
            "{% endset %}",
            "{{ x }}",
            "{#-#}",
        ),
        *("{% filter upper %}", "{% endfilter %}", "{{ 'a' ~ 'b' }}", "{{ f('a' == 'a') }}", "{#"),
        *(
            "{{ f('ab'[1], 'c' | upper) }}",
            "{{ f(k=['a', \"b\"], j='') -}}",
            "{% raw %}",
            "\ufdd00\ufdd1",
        ),
        *("{% endraw %}", "{{ {'a': {'b': 1}} }}", "{% set f = 2 %}", "{{ 'a'.join('bc') }}"),
    ]
)
BLOCKS = st.recursive(
    st.lists(CALLS | TEXT | TAGS, max_size=3).map("".join),
    lambda inner: st.builds(
        lambda tags, texts: tags.format(*texts),
        st.sampled_from(
            [
                "{}{{%- if f() %}}{}{{% else -%}}{}{{% endif %}}",
                "{{% for x in 'ab' -%}}{}{{%- endfor %}}{}{}",
                "{{% set x %}}{}{{% endset %}}{}{{{{ x | length }}}}{}",
                "{{% filter upper %}}{}{{% endfilter %}}{}{}",
                "{{% macro m(x='d') %}}{}{{% endmacro %}}{}{{{{ m() }}}}{}",
            ]
        ),
        st.tuples(inner, inner, inner),
    ),
    max_leaves=4,
)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(BLOCKS)
def test_a_skeleton_renders_as_its_template_does(source):
    test_a_plain_template_renders_as_jinja_does.hypothesis.inner_test(source)


@pytest.mark.parametrize("above", [0, 1, 7])
def test_templates_of_one_skeleton_each_name_their_own_line(above):
    source = (
        "a\n" * above + "b {#\n#}{% if true %}{{ 1 }}\n\n{%- set x = [\n] %}{{ 1 / 0 }}{% endif %}"
    )
    with pytest.raises(SqlmagicError, match=rf"m\.sql, line {above + 5}$"):
        Template(source).render(Scope(), lambda line: Place("m.sql", line))


def test_the_usual_model_is_plain():
    source = (
        "{{ config(\n  materialized='table', tags=['a'], enabled=true\n) }} from {{ ref('a') }}"
    )
    assert plain_pieces(source) is not None


def test_blocks_are_not_found_in_comments_strings_or_raw_text():
    text = (
        "{# {% macro no() %} #} it's prose\n"
        "{% macro yes(a='%}') %}{{ '{% endmacro %}' }}{% raw %}{% endmacro %}{% endraw %}\n"
        "{% macro inner() %}{% endmacro %}{% endmacro %}\n"
        "{%- test second(model) -%}{%- endtest -%}"
    )
    found = find_blocks(text, "m.sql", ("macro", "test"))
    assert [(block.name, block.line) for block in found] == [("yes", 2), ("second", 4)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n{% macro a() %}", "has no {% endmacro %}"),
        ("{% macro a() %}\n{{ 'x }}{% endmacro %}", "never closed"),
        ("\n{# note", "comment has no #}"),
    ],
)
def test_a_broken_block_names_its_line(text, cause):
    with pytest.raises(SqlmagicError, match=r"m\.sql, line 2") as raised:
        find_blocks(text, "m.sql", ("macro",))
    assert cause in str(raised.value)
