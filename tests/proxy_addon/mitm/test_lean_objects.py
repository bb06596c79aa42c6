"""Each replacement gives what mitmproxy's own does. No patch is installed in this process."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy import http, options

from proxy_addon.mitm.patches import lean_objects

names = st.sampled_from(["host", "Host", "HOST", "x-a", "x_a", "é"])
fields = st.lists(st.tuples(names.map(str.encode), st.binary(max_size=3)), max_size=4)


@given(fields, names | names.map(str.encode))
def test_a_header_is_found_alike(fields, name):
    headers = http.Headers(fields)
    assert lean_objects.get_header(headers, name, "none") == headers.get(name, "none")
    assert lean_objects.has_header(headers, name) == (name in headers)


@given(fields, st.dictionaries(names, st.just("value"), max_size=1))
def test_headers_are_made_alike(fields, named):
    headers = object.__new__(http.Headers)
    lean_objects.init_headers(headers, iter(fields), **named)
    assert headers == http.Headers(fields, **named)


@pytest.mark.parametrize("method", [b"GET", b"connect"])
@pytest.mark.parametrize("authority", [b"", b"site.test", b"\xff"])
def test_a_request_has_the_same_form(method, authority):
    request = http.Request("site.test", 80, method, b"http", authority, b"/", b"HTTP/1.1", (), None, None, 0, None)
    assert lean_objects.first_line_format.fget(request) == request.first_line_format


def test_an_option_has_the_same_value():
    for option in options.Options(http2=False, ignore_hosts=["site.test"])._options.values():
        assert lean_objects.current_option(option) == option.current()
