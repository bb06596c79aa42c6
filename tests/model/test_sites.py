import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.sites import normal_host


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("Example.ORG.:8443", "example.org"),
        ("[::1]:80", "::1"),
        ("BÜCHER.test", "xn--bcher-kva.test"),
        ("straße.test", "xn--strae-oqa.test"),  # not strasse.test, which is another site
        ("_x.bücher.test", "_x.xn--bcher-kva.test"),
        ("i❤.test", "xn--i-7iq.test"),
        ("ａ。test。", "a.test"),
    ],
)
def test_a_name_is_spelt_as_browsers_send_it(written, normal):
    assert normal_host(written) == normal


@given(st.text(st.characters()))
def test_no_name_under_a_domain_escapes_it(label):
    assert normal_host(f"a{label}.example.org".replace(":", "")).endswith(".example.org")
