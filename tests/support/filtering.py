"""Rules and requests for testing `proxy_addon.filtering` with no sockets."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import RequestInfo
from proxy_addon.filtering.request import decide_request
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import parse_address
from proxy_addon.rules.loader import load_rules

MONDAY_MORNING = datetime(2027, 3, 1, 9, tzinfo=UTC)
SETTINGS = """
timezone = "UTC"
[proxy]
no_inspect = ["bank.test", "games.test"]
{proxy}
[categories.games]
lists = ["games.txt"]
[categories.adult]
lists = ["adult.txt"]
always_block = true
[users]
amy = "$argon2id$unused"
[[groups]]
name = "staff"
clients = ["10.0.2.0/24"]
log_only = true
safe_search = false
[[groups]]
name = "infants"
clients = ["10.0.3.0/24"]
allow_only = true
allow_sites = ["school.test"]
[[groups]]
name = "teachers"
clients = ["10.0.4.0/24"]
users = ["amy"]
block = []
[[groups]]
name = "pupils"
block = ["violence", "games"]
allow_sites = ["school.test", "adult.test"]
block_sites = ["chat.school.test"]
schedule = [{{ block = ["social_networks"], when = "mon-fri 08:00-15:00" }}]
"""
CLIENTS = {"pupil": "10.0.1.7", "staff": "10.0.2.7", "infant": "10.0.3.7", "teacher": "10.0.4.7", "local": "127.0.0.1"}


def school_rules(folder, proxy=""):
    (folder / "games.txt").write_text("games.test")
    (folder / "adult.txt").write_text("adult.test")
    (folder / "lexgate.toml").write_text(SETTINGS.format(proxy=proxy))
    return load_rules(folder / "lexgate.toml", folder)


def principal(who):
    return (
        Principal(parse_address(CLIENTS["teacher"]), "amy") if who == "amy" else Principal(parse_address(CLIENTS[who]))
    )


def request(line, headers=None, **fields):
    """From "METHOD URL", or from a URL alone for a GET."""
    *method, url = line.split()
    parts = urlsplit(url)
    path = "" if method == ["CONNECT"] else url.removeprefix(f"{parts.scheme}://{parts.netloc}")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return RequestInfo(
        *method or ["GET"], url, parts.scheme, parts.hostname, port, path, Headers.of((headers or {}).items()), **fields
    )


def decide(rules, who, line, headers=None, now=MONDAY_MORNING, **fields):
    return decide_request(rules, principal(who), request(line, headers, **fields), now)


def summary(verdict):
    return " ".join(filter(None, [verdict.action, verdict.reason, verdict.category]))
