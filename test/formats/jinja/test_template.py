"""The interpreter renders what Jinja does, as transformers configures it."""

import importlib.util
import json
import subprocess
from pathlib import Path

import pytest

from harness import BUILD

VARIABLES = {
    "s": "  Héllo, wörld\u00a0\n",
    "n": 7,
    "nothing": None,
    "xs": [3, 1, 2],
    "d": {"z": 1.5, "a/é": ["<b>", None, True], "items": {}, "q": "\"'\\\x01\n😀"},
    "people": [{"name": "bo", "age": 3}, {"name": "Al", "age": 5}, {"name": "AL"}],
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4 / 8 | -7 // 2 | -7 % 3 | 7.5 % -2 | 2 ** 3 ** 2 | 2 ** -1 | -n|abs
1e-5 | 1e16 | 123456.0 | 0.1 + 0.2 | 1 < n < 5 | 1 == 1.0 | true + 1 | not n == 7
n and 'x' | 0 or '' | 'a' if missing | 'a' if 0 else 'b' if 1 else 'c'
1 ~ none ~ missing
'a' 'b' * 2 | '\x41\u00e9\q\101\n' | [1] + xs | (1,) | () | {'a': {'b': 1}, 'a': 2}
d | xs|string | s[2:7] | s[::-1] | s[-3] | xs[5] | xs[-9:2] | xs[::-2] | xs.0 | d.nope
d['items'] | d.items()|list | d.get('y') | d.get('y', 2) | d.keys()|list | nothing.a
'é' in s | 4 not in xs | 'z' in d | 1 in missing | 'a' in nothing | missing.a | 'a' + 1
s|trim | s.strip(' H') | s.lstrip() | s.rstrip('\n') | s.split() | s.split(none, 1)
s.split('l') | s.rsplit('l', 1) | s.replace('l', 'L', 2) | s|replace('ö', 1) | s|length
s.upper() | s|lower | s|trim|capitalize | "it's a-b"|title | "it's a".title()
s.find('w')
s.startswith(('x', ' ')) | s.endswith('d') | s.count('l') | 'ab'.removeprefix('a')
'-'.join(['a', 'b']) | '-'.join(xs) | '{} {{}}'.format(n) | 'a\n\nb'|indent(2)
d|tojson | d|tojson(indent=2) | d|tojson(ensure_ascii=true, sort_keys=true)
d|tojson(separators=(',', ':')) | {1: [], none: 2}|tojson(indent=0) | missing|tojson
'<' + s|safe | s|safe ~ '<' | d.q|e | missing|default('x') | 0|d(1, true) | nothing|d(1)
xs|sort(reverse=true) | d|dictsort|map('first')|join(',') | xs|max | xs|sum | []|last
people|sort(attribute='name') | people|unique(attribute='name')|list | xs|reverse|list
people|selectattr('age', 'defined')|map(attribute='age')|list | xs|select|length
people|rejectattr('name', 'in', ['bo'])|list | xs|reject('odd')|list | 1 if []|select
people|map(attribute='age', default=0)|list | people|join('/', attribute='name')
'12'|int | '1.9'|int | 'x'|int(5) | '2'|float | missing|length | nothing|length | 1 / 0
n is number | true is integer | s is sequence | d is mapping | missing is iterable
n is not none | n is divisibleby 7 | n is eq 7 | false is sameas false | 0 is false
range(3)|list | range(9, 0, -4)|list | dict(a=1) | namespace(a=1).a | xs.append(1)
range(*xs[1:])|list | dict(people[0], **{'age': 4})
"""

TEMPLATES = [
    "a\n  {% if n %}\n  b\n  {% endif %}\nc\n",
    "a  {% if n %}b{% endif %}  \n  {{ n }}\n\n",
    " {%+ if n +%}\n {{- n -}} \n x {%- endif -%}\n y\r\n {# c #}\n z {#- c -#} !",
    "{ a } {{ '}}' }} {{ {'a': {'b': 1}}}} %} {",
    "{% for x in xs %}{{ loop.index, loop.revindex0, loop.last }}{{ loop.previtem }}"
    "{{ loop.nextitem }}{{ loop.cycle('a', 'b') }}{% endfor %}",
    "{% for x in xs if x > 1 %}{{ loop.length }}{% else %}no{% endfor %}"
    "{% for x in missing %}{% else %}none{% endfor %}",
    "{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x > 3 %}{% break %}"
    "{% else %}{{ x }}{% endif %}{% endfor %}",
    "{% for x in xs %}{{ n }}{% set n = x %}{{ n }}{% endfor %}{{ n }}",
    "{% set ns = namespace(t=0) %}{% for x in xs %}{% set ns.t = ns.t + x %}"
    "{% endfor %}{{ ns.t }}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ c }}{% endfor %}{% set a, b = 1, 2 %}{{ b }}",
    "{% set t | upper | trim %} a{{ n }} {% endset %}{{ t }}"
    "{% filter upper %}b{% endfilter %}",
    "{% macro f(a, b=a + 1) %}{{ a }}{{ b }}{{ g }}{% if a %}{{ f(a - 1, b=0) }}"
    "{% endif %}{% endmacro %}{% set g = '!' %}{{ f(2) | length }}{{ f(1) }}",
    "{% generation %}{% set n = 1 %}{{ n }}{% endgeneration %}{{ n }}",
    "{% if not n %}{{ n | unheard_of }}{% endif %}",
    "{% for x in nothing %}{% endfor %}",
    "{% set a, b = xs %}",
    "{% if n %}",
    "{% endfor %}",
    "{{ 'open }}",
    "{{ raise_exception('no') }}",
]


def render_all(requests):
    lines = [json.dumps({"template": t, "variables": v}) for t, v in requests]
    output = subprocess.check_output(
        BUILD / "bin" / "ftc-render", input="\n".join(lines).encode()
    )
    return [json.loads(line) for line in output.splitlines()]


def render(template):
    return render_all([(template, VARIABLES)])[0]


def render_with_jinja(template, variables):
    """None if it is refused."""
    from transformers.utils.chat_template_utils import _compile_jinja_template

    try:
        return _compile_jinja_template(template).render(**variables)
    except Exception:
        return None


def find_differences(requests):
    return [
        (template[:200], ours, expected)
        for (template, variables), ours in zip(
            requests, render_all(requests), strict=True
        )
        if ours.get("text") != (expected := render_with_jinja(template, variables))
    ]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_language():
    lines = EXPRESSIONS.strip().splitlines()
    outputs = ["{{ " + item + " }}" for line in lines for item in line.split(" | ")]
    assert find_differences([(t, VARIABLES) for t in outputs + TEMPLATES]) == []


@pytest.mark.long
def test_every_template_that_trl_ships():
    from datetime import datetime

    call = {"name": "add", "arguments": {"a": 1.5, "b": ["é", None]}}
    schema = {"type": "object", "properties": {"a": {"type": "number"}}}
    tool = {"name": "add", "description": "Adds.", "parameters": schema}
    talk = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": " Hi\n"},
        {"role": "assistant", "content": "<think>\nHm.\n</think>\n\nHello."},
        {"role": "user", "content": "Add."},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": "abcdefghi", "type": "function", "function": call}],
        },
        {"role": "tool", "content": "3", "tool_call_id": "abcdefghi"},
        {"role": "assistant", "content": "Three."},
    ]
    tokens = {"bos_token": "<s>", "eos_token": "</s>"}
    cases = [
        {"messages": talk[1:3], "tools": None, "add_generation_prompt": False},
        {"messages": talk[:4], "tools": None, "add_generation_prompt": True},
        {"messages": talk, "tools": [{"type": "function", "function": tool}]},
    ]
    folder = Path(importlib.util.find_spec("trl").origin).parent / "chat_templates"
    requests = [
        (path.read_text(), tokens | case)
        for path in sorted(folder.glob("*.jinja"))
        for case in cases
    ]
    assert len(requests) > 100
    clock = {"strftime_now": datetime(2001, 2, 3).strftime}
    for (template, variables), ours in zip(requests, render_all(requests), strict=True):
        assert ours.get("text") == render_with_jinja(template, variables | clock), ours


@pytest.mark.parametrize(
    ("template", "data"),
    [
        ("{{ '<' + s | trim + '>' }}", ["Héllo, wörld"]),
        ("{{ s.split(',')[0].upper()[2:] | replace('É', 'e') }}", ["H", "LLO"]),
        ("{{ people[0] | tojson }}", ["name", "bo", "age"]),
        ("{% set t %}a{{ people[1].name }}{% endset %}{{ t * 2 }}", ["Al", "Al"]),
        ("a{{ s.split('H')[0] | trim }}b", [""]),
    ],
)
def test_bytes_keep_their_origin(template, data):
    assert render(template)["data"] == data


def grow(start, step):
    return (
        f"{{% set ns = namespace(a={start}) %}}{{% for i in range(9999) %}}"
        f"{{% set ns.a = {step} %}}{{% endfor %}}"
    )


REFUSALS = {
    "{% include 'other' %}": "the tag 'include' isn't implemented",
    "{{ n | wordwrap }}": "the filter 'wordwrap' isn't implemented",
    "{{ n is lower }}": "the test 'lower' isn't implemented",
    "{{ s.zfill(3) }}": "'zfill' is undefined, or isn't implemented",
    "{{ '%d' % n }}": "formatting with % isn't implemented",
    "{{ 2 ** 64 }}": "beyond 64 bits",
    "{{ " + "(" * 9999 + ")" * 9999 + " }}": "nested too deeply",
    "{{ 1" + " + 1" * 9999 + " }}": "nested too deeply",
    "{% if n %}" * 9999: "nested too deeply",
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "too deeply",
    "{{ s * 10 ** 12 }}": "too long",
    grow("[]", "[ns.a]"): "too deep or too large",
    grow("[]", "[ns.a, ns.a]"): "too deep or too large",
    grow("s", "ns.a + ns.a"): "beyond 64 MiB",
    grow("0", "[ns]"): "a namespace inside a namespace",
    grow("s * 99999", "ns.a if ns.a is string"): "too many steps",
}


def test_refusals_name_the_template_and_line():
    results = render_all([("\n\n" + template, VARIABLES) for template in REFUSALS])
    for result, reason in zip(results, REFUSALS.values(), strict=True):
        assert result["error"].startswith("test.jinja:3: ")
        assert reason in result["error"]
