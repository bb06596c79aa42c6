"""The console over plain HTTP, with cookies as a browser keeps them."""

import http.client
import re
from urllib.parse import urlencode, urlsplit

from tests.support.proxy import Answer


class Console:
    def __init__(self, proxy, host=None, context=None):
        self.url = urlsplit(proxy.said("Console"))
        self.cookies, self.csrf = {}, ""
        self._proxy, self._host, self._context = proxy, host or self.url.hostname, context

    def sign_in(self, password=None):
        self.get("/sign-in")
        answer = self.post("/sign-in", password=password or self._proxy.said("only now"))
        if answer.status == 303:
            self.get("/password")
        return answer

    def get(self, path, **headers):
        return self._ask("GET", path, None, headers)

    def post(self, path, headers=None, **form):
        return self._ask("POST", path, urlencode({"csrf": self.csrf} | form), headers or {})

    def act(self, path, **form):
        """Send a form, and give the text of the page that it leads to."""
        answer = self.post(path, **form)
        assert answer.status == 303, answer.body
        return self.get(answer.headers["location"]).body.decode()

    def _ask(self, method, path, body, headers):
        if self.url.scheme == "https":
            connection = http.client.HTTPSConnection(self._host, self.url.port, timeout=60, context=self._context)
        else:
            connection = http.client.HTTPConnection(self._host, self.url.port, timeout=60)
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        connection.request(method, path, body, {"Cookie": cookies} | headers)
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read())
        connection.close()
        self.cookies |= dict(cookie.split(";")[0].split("=", 1) for cookie in answer.headers.get_all("set-cookie", []))
        if token := re.search(rb'name="csrf" value="(.*?)"', answer.body):
            self.csrf = token[1].decode()
        return answer
