"""Files that differ from the clean one only in how they were saved or typed give the clean result."""

import json
import unicodedata

import pytest
import yaml

from paylab.config.catalogue import load_entries, load_scenarios
from paylab.config.file import load_config
from paylab.config.sequence import load_sequence
from support.inputs import APP_CONFIG, CONFIG, SCENARIO, SEQUENCE, changed, save

SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order-mark": lambda text: "\ufeff" + text,
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no-last-line-end": str.rstrip,
    "spaces-and-tabs-at-line-ends": lambda text: text.replace("\n", " \t\n"),
    "document-marker": lambda text: f"---\n{text}...\n",
    "all-indented": lambda text: "".join(f"    {line}" for line in text.splitlines(keepends=True)),
    "json-with-escapes": lambda text: json.dumps(yaml.safe_load(text), separators=(",", ":")),
    "json-with-tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t", ensure_ascii=False),
    "json-from-powershell": lambda text: json.dumps(yaml.safe_load(text), indent=4).encode("utf-16"),
    "json-with-schema": lambda text: json.dumps({"$schema": "x.json", **yaml.safe_load(text)}),
    "json-with-last-comma": lambda text: json.dumps(yaml.safe_load(text))[:-1] + ",}",
    "dumped-by-a-library": lambda text: yaml.safe_dump(yaml.safe_load(text)),
    "anchor-block": lambda text: f"x-shared: &shared {{a: 1}}\n{text}",
}


@pytest.fixture
def target(tmp_path):
    return lambda content: load_config(save(tmp_path / "paylab.yaml", content)).targets["my-tool"]


@pytest.fixture
def scenario(tmp_path):
    return lambda content: load_scenarios(save(tmp_path / "mine.yaml", content))[0]


def test_the_documented_config_loads_as_written(target):
    assert target(CONFIG).model_dump(exclude_unset=True) == yaml.safe_load(CONFIG)["targets"]["my-tool"]


def test_the_documented_app_loads_as_written_however_it_is_saved(tmp_path):
    for saving in (str, *SAVINGS.values()):
        app = load_config(save(tmp_path / "paylab.yaml", saving(APP_CONFIG))).targets["my-shop"]
        assert app.model_dump(exclude_unset=True) == yaml.safe_load(APP_CONFIG)["targets"]["my-shop"]


def test_a_sequence_loads_however_it_is_saved(tmp_path):
    clean = load_sequence(save(tmp_path / "clean.json", SEQUENCE))
    assert [step.name for step in clean.steps] == [step["name"] for step in json.loads(SEQUENCE)["steps"]]
    for name, saving in SAVINGS.items():
        assert load_sequence(save(tmp_path / "saved", saving(yaml.safe_dump(json.loads(SEQUENCE))))) == clean, name
    assert load_sequence(save(tmp_path / "saved.json", SAVINGS["notepad"](SEQUENCE))) == clean


@pytest.mark.parametrize("saving", SAVINGS)
def test_saving_changes_nothing(target, scenario, saving):
    assert target(SAVINGS[saving](CONFIG)) == target(CONFIG)
    assert scenario(SAVINGS[saving](SCENARIO)) == scenario(SCENARIO)
    assert scenario(SCENARIO).asks == "Is the café's order 🧾 paid once?"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[node, server.js]", "node server.js"),
        ("[node, server.js]", "\"node  'server.js'\""),
        ('"{provider_key}"', "{provider_key}"),
        ('amount: "{amount}"', "amount: {amount}"),
        ('amount: "{amount}"', "amount: { amount }"),
        ("    # intercept: [api.stripe.com]", "    intercept:\n    # - api.stripe.com"),
    ],
)
def test_other_ways_to_type_a_config(target, old, new):
    assert target(changed(CONFIG, old, new)) == target(CONFIG)


@pytest.mark.parametrize(("old", "new"), [("eur", "EUR"), ("eur", "Eur"), ("1500", '"1500"'), ("release", "release:")])
def test_other_ways_to_type_a_scenario(scenario, old, new):
    assert scenario(changed(SCENARIO, old, new)) == scenario(SCENARIO)


@pytest.mark.parametrize("typed", ["8080", "10.00", "1e3", "010", "+1", "True", "false", "no", "1:30", "2026-01-02"])
def test_a_number_where_text_is_expected_is_that_text(target, scenario, typed):
    text = changed(CONFIG, "env: {", f"env: {{VALUE: {typed}, ")
    text = changed(changed(text, "server.js]", f"server.js, {typed}]"), '"timed out"', typed)
    loaded = target(changed(text, "create_payment", typed))
    assert (loaded.env["VALUE"], loaded.command[-1], loaded.outcomes[1].text, loaded.charge.tool) == (typed,) * 4
    assert scenario(changed(SCENARIO, "commande-été", typed)).steps[0].call.key == typed


def test_an_env_entry_with_no_value_is_empty(target):
    env = target(changed(CONFIG, "env: {", "env: {A: , B: null, ")).env
    assert (env["A"], env["B"]) == ("", "")


def test_arguments_keep_their_types(target):
    arguments = target(changed(CONFIG, "{order_id:", "{a: 1, b: 1.5, c: true, d: null, e: no, f: '1', order_id:"))
    assert list(arguments.charge.arguments.values())[:6] == [1, 1.5, True, None, "no", "1"]


@pytest.mark.parametrize("text", ['{"a": {"b": 1}}', "${HOME}/bin", "mutation { pay { amount } }", "a {{id}}", "{}"])
def test_braces_that_are_no_placeholder_are_accepted(target, text):
    assert target(changed(CONFIG, '"{payment_method}"', json.dumps(text))).charge.arguments["card"] == text


def test_an_escaped_backslash_in_json_is_not_an_emoji(scenario):
    assert scenario(json.dumps({"asks": "\\ud83d\\ude00", "steps": ["call"]})).asks == "\\ud83d\\ude00"


def test_own_keys_win_over_merged_ones_wherever_they_stand(tmp_path):
    text = changed(CONFIG, "my-tool:", "my-tool: &tool") + "  other:\n    env: {A: 1.50}\n    <<: *tool\n"
    other = load_config(save(tmp_path / "paylab.yaml", text)).targets["other"]
    assert (other.env, other.command) == ({"A": "1.50"}, ["node", "server.js"])


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_and_spaces_in_paths_and_names(tmp_path, form):
    folder = tmp_path / unicodedata.normalize(form, "Mes projets (été) 注文")
    save(folder / "mes cas" / unicodedata.normalize(form, "café (2).YAML"), "steps: [call]")
    save(folder / "mes cas" / "._café.yaml", b"\0\5\x16\7")
    name = unicodedata.normalize(form, "mon café")
    config = load_config(save(folder / "paylab.yaml", changed(CONFIG, "my-tool", name) + "scenarios: [mes cas]"))
    assert config.targets[name].folder == folder
    assert [entry.scenario.name for entry in load_entries(*config.scenario_paths)] == ["café 2"]


def test_each_fills_steps_and_faults(tmp_path):
    text = "each: {a: decline, b: processing}\nfaults: [{each}]\nsteps: [{call: {key: 'k-{each}'}}]"
    loaded = load_scenarios(save(tmp_path / "mine.yaml", text))
    assert [(each.name, each.faults[0].kind, each.steps[0].call.key) for each in loaded] == [
        ("mine-a", "decline", "k-decline"),
        ("mine-b", "processing", "k-processing"),
    ]


def test_a_secret_is_an_env_entry_or_a_text(tmp_path):
    text = changed(CONFIG, "env: {", "env: {PIN: 004217, ") + "secrets: [PIN, 12.50]"
    assert load_config(save(tmp_path / "paylab.yaml", text)).secrets == ["004217", "12.50"]
