import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desklane import secret
from desklane.agent.values import Values
from desklane.evidence.scrubbing import scrub
from desklane.plugin.masking import passwords_in
from desklane.redaction import redact, secrets_of_one_cell

KEY = "é'p4ss\"w0rd\\ 9f8e7d6c5b4a"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"a {KEY}{KEY} b", "a ****** b"),
        (repr(KEY), "'***'"),
        (repr(KEY.encode()), "b'***'"),
        (json.dumps(KEY), '"***"'),
        (f"?k={quote(KEY, safe='')}&", "?k=***&"),
        (html.escape(KEY), "***"),
        (f"{KEY[:-2]}\n", "***\n"),
        (f"{KEY[:4]}...{KEY[-4:]}", "***...***"),
        ("p4ss 9f8e", "p4ss 9f8e"),
    ],
)
def test_a_secret_in_each_spelling_and_cut_short(text, masked):
    assert secret(KEY) is KEY
    assert redact(text) == masked


def test_each_line_of_a_key_and_no_empty_value():
    secret("first-line\nsecond-line\n")
    secret(" ")
    assert redact("<second-line>") == "<***>"


@pytest.mark.parametrize(
    ("values", "text", "masked"),
    [
        (["7"], "pin=7 in pid 2748", "pin=*** in pid 2748"),
        (["a", "b"], "a table has pw:abba", "*** table has pw:***"),
        (["abc"], r"'x\nabc' x%20abc abcd", r"'x\n***' x%20*** abcd"),
    ],
)
def test_a_very_short_secret_is_masked_only_as_a_word(values, text, masked):
    for value in values:
        secret(value)
    assert redact(text) == masked


def test_a_common_word_is_a_placeholder_only_in_the_cell_that_made_it_secret():
    def stored():
        return Values('click "save" and type tok-3f9a1c', {}, {}, "/home").instruction

    with secrets_of_one_cell():
        secret("save")
        secret("tok-3f9a1c")
        assert stored() == 'click "{secret1}" and type {secret2}'
    assert (stored(), redact("save")) == ('click "save" and type {secret1}', "***")


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ('app.get_by_label("Password").fill("hunter")', {"hunter"}),
        ('box = app.get_by_label("PIN")\nCODE = "1234"\nbox.type(\nCODE)', {"1234"}),
        ('expect(password_field).to_have_value("hunter")', {"hunter"}),
        ('log_in(user="ann-b-1", password="hunter-2")', {"hunter-2"}),
        ('USER = {"password": "hunter-2"}; desklane.secret("later")', {"hunter-2", "later"}),
        ('app.get_by_label("Shipping").fill("Main St"); password_label = "Password"', set()),
        ('PASSWORD_ERROR = "That is too short"; pin_title = "Pin to top"', set()),
    ],
)
def test_the_passwords_that_a_test_spells_out(source, found):
    assert set(passwords_in(source)) == found


@given(st.text("abc", min_size=4), st.text("abc"), st.text("abc"))
def test_nothing_around_a_secret_keeps_it_whole(value, before, after):
    assert secret(value) not in redact(before + value + after)


def test_a_secret_that_is_one_of_our_words_changes_no_verdict(bundle, command):
    secret("pass")
    secret("save")
    bundle.result()["message"] = "pass"
    scrub(bundle.save())
    assert '"message": "***"' in (bundle.folder / "results.jsonl").read_text()
    assert command("validate", bundle.folder)[0] == 0
