"""Text stays text in HTML, highlighted or not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup

from sqlmagic_models import SqlmagicError
from sqlmagic_models.frontends.views import assets
from sqlmagic_models.frontends.views.highlighting import highlighted
from sqlmagic_models.frontends.views.markup import html

PIECES = [
    *"<>&'\"\n\r\t {}%#-é",
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "#}",
    "/*",
    "--",
    "raw",
    "from",
    "1",
]


def code(text, language):
    return str(highlighted(text, language)).partition(">")[2].removesuffix("</pre>")


def test_values_are_escaped_between_tags_and_in_attributes():
    text = '<i>"&'
    assert html(t'<p id="{text}" title="{Markup(text)}">{text}</p>') == (
        '<p id="&lt;i&gt;&quot;&amp;" title="&lt;i&gt;&quot;&amp;">&lt;i&gt;"&amp;</p>'
    )


def test_markup_nests_and_lists_are_joined():
    items = (t"<li>{each}</li>" for each in ("<", 0, None, False, Markup("<hr>")))
    assert html(t"{items}") == "<li>&lt;</li><li>0</li><li></li><li></li><li><hr></li>"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("sql", "select 'a', \"b\" -- c", "<b>select</b> <samp>'a'</samp>, \"b\" <i>-- c</i>"),
        ("sql+jinja", "from {{ f({'a': 1}) }} x", "<b>from</b> <var>{{ f({'a': 1}) }}</var> x"),
        (
            "sql+jinja",
            "{% raw %}x{% endraw %} 1",
            "<var>{% raw %}</var>x<var>{% endraw %}</var> <samp>1</samp>",
        ),
        ("sql", "'a\nor' or\n/*\nor */", "<samp>'a\nor'</samp> <b>or</b>\n<i>/*\nor */</i>"),
        ("sql", "'a\nor'\nor", "<samp>'a\nor'</samp>\n<b>or</b>"),
        ("python", "not x  # y", "<b>not</b> x  <i># y</i>"),
    ],
)
def test_what_is_highlighted(language, text, expected):
    assert code(text, language) == expected


@pytest.mark.parametrize("language", ["sql", "sql+jinja", "python"])
@settings(derandomize=True, max_examples=200)
@given(pieces=st.lists(st.sampled_from(PIECES)))
def test_highlighting_changes_no_character(language, pieces):
    text = f"x{''.join(pieces)}x"
    shown = code(text, language)
    for element in ("b", "i", "var", "samp"):
        shown = shown.replace(f"<{element}>", "").replace(f"</{element}>", "")
    assert shown == text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def test_very_long_code_is_whole_and_has_no_colours():
    assert code("{# <" * 20_000, "sql+jinja") == "{# &lt;" * 20_000


def test_a_file_that_is_not_built_names_the_command_that_builds_it():
    with pytest.raises(SqlmagicError, match="make web"):
        assets.script("absent")
