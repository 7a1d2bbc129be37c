"""Which of a config's values are masked, and which stay for a stranger to read."""

import json
import random

import pytest

from paylab.config.file import REFERENCE_CONFIG, load_config
from paylab.trace.redact import MASK, Redactor
from support.fake_tokens import LETTERS_AND_DIGITS, noise

HARMLESS = [
    *("production", "flawed", "DEBUG", "8080", "0.25", "30s", "true", "", "*", "us-east-1", "en_US.UTF-8", "sqlite3"),
    *("paid", "succeeded", "usd", "order-1", "/hook", "shop_orders", "requires_payment_method", "pm_card_visa"),
    *("./data/shop.db", "shop.db", "Europe/Berlin", "config.settings.production", "app.main:create_app"),
    *("127.0.0.1", "localhost:6379", "2025-03-31.basil", "application/json; charset=utf-8", "warn,sqlx=error"),
    *("https://api.stripe.com", "redis://cache-7f3a9b.internal:6379/0", "postgresql://shop@db/{database_name}"),
    *("{provider_key}", "{provider_url}/v1", "http://{host}:{port}", "sqlite:///{state_dir}/shop.db"),
    *("Bearer {provider_key}", "--max-old-space-size=4096", '{"retries": 3}', "Host=db;Database=shop;Username=shop"),
]
# `#` is where the secret stands.
AROUND = [
    *("#", "{provider_key}:#", "#{port}", "{provider_url}/#", "https://example.com/hooks/#/send", "-Dvendor=# -Xmx1g"),
    *("https://example.com/a?b=1&c=#", "https://#@localhost/1", '{"vendor": ["#"]}', "Server=db;Vendor=#;Port=1"),
]
ALPHABETS = [LETTERS_AND_DIGITS, "0123456789abcdef", LETTERS_AND_DIGITS + "-_"]


def in_env(name, value):
    return Redactor().config({"env": {name: value}})["env"][name]


@pytest.mark.parametrize("key", ["env", "headers"])
def test_a_harmless_value_stays_in_the_config_and_in_other_texts(key):
    redactor = Redactor()
    config = {key: {f"SETTING_{index}": value for index, value in enumerate(HARMLESS)}}
    assert redactor.config(config) == config
    assert [redactor.text(value) for value in HARMLESS] == HARMLESS


@pytest.mark.parametrize("value", ["hunter2", "correct-horse-battery", "Summer2024!", "admin:sunshine", "ab=c$D1!x"])
def test_any_other_value_is_a_secret_under_any_name(value):
    assert in_env("UPSTREAM", value) == MASK


@pytest.mark.parametrize("name", ["STRIPE_KEY_TEST", "OPENAI_API_KEY_2", "DB_PASS_OLD", "apiKeyLive", "X-Auth-User"])
def test_a_secret_name_makes_even_a_word_a_secret(name):
    assert in_env(name, "sunshine") == MASK


@pytest.mark.parametrize(("name", "value"), [("TOKEN_TTL", "3600"), ("AUTH_MODE", "strict"), ("USE_AUTH", "false")])
def test_a_setting_about_a_secret_is_none(name, value):
    assert in_env(name, value) == value


@pytest.mark.parametrize("around", AROUND)
def test_a_random_value_is_removed_wherever_it_stands_and_is_then_known_alone(around):
    chance = random.Random(around)
    for _ in range(15):
        secret = "x" + noise(chance.random(), chance.randint(20, 150), chance.choice(ALPHABETS)) + "9"
        value = around.replace("#", secret)
        for config in ({"env": {"A": value}}, {"headers": {"A": value}}, {"command": ["serve", value]}):
            redactor = Redactor()
            shown = json.dumps(redactor.config(config)) + redactor.text(f"it printed {secret}")
            assert not any(secret[start : start + 8] in shown for start in range(len(secret) - 7)), config


@pytest.mark.parametrize(
    ("value", "password"),
    [
        ("postgresql://shop:#@db:5432/shop", "sun/shine"),
        ("postgresql://shop:#@db:5432/shop", "sun@sh/ine"),
        ("redis://:#@cache", "123/sunshine"),
        ("Server=db;User Id=sa;Pwd=#;Database=shop", "sun shine"),
        ("AccountName=shop;AccountKey=#;EndpointSuffix=core.windows.net", "sun+sh/ine=="),
        ("https://example.com/maps?key=#&zoom=1", "sunshine"),
    ],
)
def test_only_the_password_is_taken_from_an_address(value, password):
    redactor = Redactor()
    safe = redactor.config({"env": {"STORE": value.replace("#", password)}})
    assert safe["env"]["STORE"] == value.replace("#", MASK)
    assert redactor.text(f"<{password}>") == f"<{MASK}>"
    assert Redactor().text(value.replace("#", password)) == value.replace("#", MASK)


def test_the_reference_config_loses_nothing():
    targets = [each.model_dump(mode="json") for each in load_config(REFERENCE_CONFIG).targets.values()]
    assert list(map(Redactor().config, targets)) == targets


def test_a_command_stays_readable():
    command = ["npx", "-y", "@stripe/mcp@0.2.1", "--tools=all", "dist/server2.js", "com.example.ShopApplication"]
    command += ["flaw-intents-in-memory", "--bind", "{host}:{port}", "--key-file", "keys/dev.pem"]
    assert Redactor().config({"command": command}) == {"command": command}


def test_a_script_is_read_word_by_word():
    script = "VENDOR=# MODE=strict node server.js --token '#' && echo $HOME"
    filled = script.replace("#", "hunter2", 1).replace("#", "sun shine")
    assert Redactor().config({"setup": ["sh", "-c", filled]})["setup"][2] == script.replace("#", MASK)


def test_a_word_for_a_password_garbles_no_other_word():
    redactor = Redactor()
    env = {"DB_PASSWORD": "postgres", "A_SECRET": "succeeded", "B_SECRET": "shipped", "C_SECRET": "usd"}
    config = {"env": env, "currency": "usd", "expect": {"paid": {"status": "shipped"}}}
    assert redactor.config(config) == config | {"env": dict.fromkeys(env, MASK)}
    assert redactor.text("postgres postgresql succeeded shipped usd") == f"{MASK} postgresql succeeded shipped usd"
