"""Seeded fuzzing of placeholders and of the loaders."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paylab.config import placeholders
from paylab.config.catalogue import load_scenarios
from paylab.config.file import load_config
from paylab.errors import InputError
from support.inputs import CONFIG, SCENARIO, save

BRACES = st.lists(st.sampled_from(["{", "}", "{a}", "{b}", "a", "b", "$", " ", "\\1", "\n", "é", ":"])).map("".join)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | BRACES
SLIPS = st.sampled_from(
    [
        *"{}[]:,-#&*!|>'\"%@`?\\\t\n\r \0\x85\u2028\ufeff",
        "",
        ": ",
        "- ",
        "? ",
        "&a ",
        "*a",
        "<<: ",
        "null",
        "1.5",
        "{a}",
    ]
)
EDITS = st.lists(st.tuples(st.integers(0, 2000), st.sampled_from([0, 0, 1, 5, 20]), SLIPS), min_size=1, max_size=3)


class Asked(dict):
    def __missing__(self, name):
        return self.setdefault(name, "")


@given(BRACES)
@settings(max_examples=150)
def test_filling_asks_for_exactly_the_names_that_were_checked(template):
    values = Asked()
    filled = placeholders.fill(template, values)
    assert set(values) == placeholders.names(template)
    assert filled == template or "{" in template


@given(BRACES, BRACES)
def test_a_value_is_never_read_as_a_template(first, second):
    assert placeholders.fill("<{a}|{b}|{{a}}>", {"a": first, "b": second}) == f"<{first}|{second}|{{a}}>"


@given(SCALARS)
def test_a_placeholder_alone_keeps_its_type_at_any_depth(value):
    filled = placeholders.fill({"x": ["{a}", {"y": "={a}"}, 7]}, {"a": value})
    assert filled["x"][0] is value
    assert filled["x"][1:] == [{"y": f"={placeholders.as_text(value)}"}, 7]


@pytest.mark.parametrize(
    ("load", "clean"), [(load_config, CONFIG), (load_scenarios, SCENARIO)], ids=["config", "steps"]
)
def test_a_mistyped_file_loads_or_is_refused_in_one_line(tmp_path, load, clean):
    @given(EDITS)
    @settings(max_examples=200)
    def check(edits):
        text = clean
        for position, removed, added in edits:
            position %= len(text)
            text = text[:position] + added + text[position + removed :]
        path = save(tmp_path / "typed.yaml", text)
        try:
            load(path)
        except InputError as error:
            assert str(error).startswith(f"{path}, line ")
            assert "\n" not in str(error)

    check()
