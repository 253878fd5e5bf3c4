"""What counts as a secret in a copied file, and that masking leaves none."""

import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphlemon_dagster.core.secrets import Secrets, secrets_in

VALUES = st.text(string.ascii_letters + string.digits + "_-+/=.", min_size=12, max_size=60)
KEYS = st.sampled_from(
    ["API_KEY", "apiKey", "GITHUB_TOKEN", "client.secret", "DB_PASSWORD", "key", "SSHKEY"]
)
FORMS = st.sampled_from(
    [
        "{k}={v}",
        "export {k}='{v}'",
        '{k} = "{v}"  # mine',
        "{k}={v}\t# mine",
        "{k}={v}; export {k}",
        "{k}: |\n  {v}",
        "outer:\n  {k}: {v}",
        '{{"name": "x", "inner": {{"{k}": "{v}"}}}}',
    ]
)


@given(KEYS, VALUES, FORMS, st.sampled_from(["\n", "\r\n"]), st.text(max_size=20))
def test_a_value_under_a_telling_key_is_found_and_masked(key, value, form, ending, around):
    found = secrets_in(f"DEBUG=1\n{form.format(k=key, v=value)}\nNAME=x\n".replace("\n", ending))
    assert value in found
    assert value not in Secrets(dict.fromkeys(found, ".env")).mask(f"{around}{value}{around}")


@pytest.mark.parametrize(
    "line",
    [
        "API_KEY=short",
        "TOKEN_URL=https://example.invalid/token",
        "KEYBOARD=international-english",
        "MONKEY=a-long-tailed-macaque",
        "TOKENIZER=bert-base-uncased",
        "HOST=https://example.invalid:8080/a@b",
    ],
)
def test_other_values_are_not_secrets(line):
    assert secrets_in(line) == set()


@pytest.mark.parametrize(
    "line",
    [
        "SENTRY_DSN=https://{}@errors.example.invalid/1",
        "SLACK_WEBHOOK_URL=https://hooks.example.invalid/services/T1/B2/{}",
        "STRIPE_SK='sk_live_{}'",
    ],
)
def test_a_random_value_is_a_secret_whatever_its_variable_is_called(line):
    assert secrets_in(line.format("a1B2" * 6)) == {"a1B2" * 6}


def test_a_short_value_is_a_secret_unless_it_is_a_plain_word_or_number():
    assert secrets_in("DB_PASSWORD=hunter2!x\nA_PASSWORD=postgres\nMAX_TOKENS=10000000") == {
        "hunter2!x"
    }


def test_a_short_password_is_known_only_within_a_url():
    secrets = Secrets(
        dict.fromkeys(secrets_in("A=pg://me:password@db/x\nB=pg://me:long%21enough@db"), "")
    )
    assert (
        secrets.mask("password pg://me:password@db long!enough")
        == "password pg://me:[secret]@db [secret]"
    )


def test_a_private_key_is_known_however_its_lines_end():
    lines = ["-----BEGIN RSA PRIVATE KEY-----", "A" * 64, "B" * 20, "-----END RSA PRIVATE KEY-----"]
    for text in ("\n".join(lines), json.dumps({"private_key": "\n".join(lines)})):
        assert secrets_in(text) == {"A" * 64, "B" * 20}


@pytest.mark.parametrize("password", ["my_pass_wd", "84726193"])
def test_a_urls_password_that_is_no_plain_word_is_known_outside_the_url_too(password):
    assert secrets_in(f"A=pg://me:{password}@db") == {password}
