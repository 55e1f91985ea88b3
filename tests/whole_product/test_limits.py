"""What is within docs/reference/limits.md works, and past it the process lives to refuse."""

import pytest

from tests.support.separate_process import apart

CAPPED = """
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    project = Project(root)
"""


def nested(opening, closing, times, middle="1"):
    return opening * times + middle + closing * times


def doubling(start, step):
    return f"{{% set n = namespace(x={start}) %}}{{% for _ in range(99) %}}{step}{{% endfor %}}"


RUNAWAYS = {
    "{{ range(10**9) | list }}": "100,000 numbers",
    "{% for a in range(9999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}": "turns",
    "{{ modules.itertools.count() | list }}": "turns",
    "{{ modules.itertools.permutations(range(20)) | list }}": "turns",
    "{{ zip(modules.itertools.cycle('ab'), modules.itertools.repeat(1)) | list }}": "turns",
    "{{ 'x' * 10**10 }}": "characters",
    "{{ 10**10 * [0] }}": "items",
    "{{ 'x'.ljust(10**10) }}": "characters",
    "{{ 'x' | center(10000000000) }}": "characters",
    "{{ [1] | batch(10**10, 0) | list }}": "items",
    "{{ 9 ** (9 ** 9) }}": "digits",
    doubling(9, "{% set n.x = n.x * n.x %}"): "digits",
    doubling("'x'", "{% set n.x = n.x ~ n.x %}"): "characters",
    doubling("'x'", "{% set n.x = n.x + n.x %}"): "characters",
    doubling("'x'", "{% set n.x = n.x | replace('x', 'xxxx') %}"): "characters",
    doubling("'x'", "{% set n.x = ''.join([n.x, n.x]) %}"): "characters",
    doubling("'x'", "{% set n.x %}{{ n.x }}{{ n.x }}{% endset %}"): "characters",
    doubling([1], "{% do n.x.extend(n.x) %}"): "items",
    "{% set x = 'x' * 10**6 %}{% for _ in range(9999) %}{{ x }}{% endfor %}": "characters",
    "{% set l = [] %}{% for _ in range(9999) %}{% do l.append('x' * 10**7) %}{% endfor %}": "GB",
    "{{ down(10**6) }}": "nested too deeply",
    "{{ fork(60) }}": "calls",
    nested("{% for _ in [1] %}", "{% endfor %}", 30): "nested too deeply",
    nested("{% if true %}", "{% endif %}", 120): "nested too deeply",
    nested("{% if true %}", "{% endif %}", 5000): "nested too deeply",
    "{{ " + nested("[", "]", 50_000) + " }}": "nested too deeply",
    "{{ var(" + nested("[", "]", 50_000) + ") }}": "nested too deeply",
}
MACROS = """
    {% macro down(n) %}{{ down(n - 1) if n else 1 }}{% endmacro %}
    {% macro fork(n) %}{{ fork(n - 1) ~ fork(n - 1) if n }}{% endmacro %}
"""


def test_a_runaway_template_is_refused_with_its_line(duck):
    duck.write({"macros/m.sql": MACROS})
    code = f"""{CAPPED}
    for text in given:
        tell(outcome(project.query, "select " + text))
    tell(int(project.query("select 42").iloc[0, 0]))
    """
    *errors, alive = apart(duck.root, code, list(RUNAWAYS))
    for (text, limit), error in zip(RUNAWAYS.items(), errors, strict=True):
        assert limit in error.split("\n")[0] and ", line " in error, text[:100]
    assert alive == 42


@pytest.mark.parametrize(
    "text",
    [
        "{{ down(100) }}",
        nested("{% for _ in [1] %}", "{% endfor %}", 18),
        nested("{% if true %}", "{% endif %}", 80),
        "{{ " + nested("(", ")", 40) + " }}",
        "{% for a in range(2000) %}{% for b in range(500) %}{% endfor %}{% endfor %}1",
        "{% for a in range(500) %}{% for b in range(99999) %}{% break %}{% endfor %}{% endfor %}1",
        "{% for n in modules.itertools.count(1) %}{{ n }}{% break %}{% endfor %}",
        "{% for n in 'abc' %}{{ loop.revindex if loop.index == loop.length }}{% endfor %}",
        "{{ (('x' * 10**7) | length) // 10**7 * 1 ** (10 ** 9) * (2 ** 4096 // 2 ** 4096) }}",
    ],
    ids=range(9),
)
def test_a_large_template_within_the_limits_renders(duck, text):
    duck.write({"macros/m.sql": MACROS})
    assert duck.project.query(f"select {text}").iloc[0, 0] == 1


def chain(count, first, later):
    lines = (f"a{n}: &a{n} {later.replace('*', f'*a{n - 1}')}" for n in range(1, count))
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize("file", ["models/s.yml", "dbt_project.yml", "profiles.yml"])
def test_runaway_yaml_is_refused(duck, file):
    texts = {
        "a: " + nested("[", "]", 200_000): "nesting",
        "a:\n " + "- " * 200_000: "nesting",
        chain(50, "[]", nested("[", "]", 50, "*")): "nesting",
        chain(40, "[x]", "[*, *]"): "aliases",
        chain(40, "{x: 1}", "{<<: [*, *]}"): "aliases",
        chain(2, "x" * 10**6, f"[{'*, ' * 10_000}]"): "aliases",
        "a: &a [*a]": "aliases",
    }
    code = f"""{CAPPED}
    for text in given:
        with open(os.path.join(root, {file!r}), "w") as file:
            file.write(text)
        tell(outcome(project.parse))
    """
    duck.models(m="select 1")
    for limit, error in zip(texts.values(), apart(duck.root, code, list(texts)), strict=True):
        assert limit in error and f"{file}, line " in error


def test_yaml_that_shares_a_block_among_many_models_loads(duck):
    columns = ", ".join(f"{{name: c{n}, description: {'words ' * 20}}}" for n in range(50))
    uses = "".join(f"  m{n}: *columns\n" for n in range(2000))
    with (duck.root / "dbt_project.yml").open("a") as file:
        file.write(f"vars:\n  first: &columns [{columns}]\n{uses}")
    assert duck.project.query("select {{ var('m1999') | length }}").iloc[0, 0] == 50


@pytest.mark.parametrize(
    ("file", "verb", "limit"),
    [
        ("models/m.sql", "project.run", "32 M"),
        ("models/m.sql", "project.load, 'm'", "32 M"),
        ("models/m.sql", "project.model, 'm', 'select 1'", "32 M"),
        ("models/s.yml", "project.parse", "32 M"),
        ("seeds/s.csv", "project.seed", "256 M"),
        ("seeds/s.csv", "project.load, 's'", "256 M"),
    ],
)
def test_a_file_larger_than_memory_is_refused(duck, file, verb, limit):
    duck.write({file: ""})
    with (duck.root / file).open("wb") as sparse:
        sparse.truncate(8 * 2**30)
    [error] = apart(duck.root, f"{CAPPED}\n    tell(outcome({verb}))")
    assert limit in error and file in error


def test_endless_rows_are_refused(duck):
    code = f"""{CAPPED}
    rows = "select * from range(100000000000)"
    tell(outcome(project.query, rows))
    tell(outcome(project.query, "select {{{{ run_query('%s') }}}}" % rows))
    """
    frame, template = apart(duck.root, code)
    assert "5,000,000 rows" in frame and "max-rows" in frame
    assert "1,000,000 rows" in template
