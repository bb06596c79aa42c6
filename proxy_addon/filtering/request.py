"""Deciding a request from its head: answer it ourselves, open its tunnel, or forward it with changes."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from model.sites import address_of, normal_host
from proxy_addon.config.schema import EVERYONE
from proxy_addon.filtering import access, policy, safesearch
from proxy_addon.filtering.content import KEPT_TEXT_BYTES
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.headers import HeaderEdits, request_edits
from proxy_addon.filtering.messages import RequestInfo
from proxy_addon.filtering.own_pages import (
    CHECK_PATH,
    OWN_HOST,
    REPORT_PATH,
    REVOCATION_FOLDER,
    BlockPage,
    CertificateFile,
    CheckImage,
    OwnPage,
    ReportPage,
    RevocationList,
    StatusPage,
)
from proxy_addon.filtering.policy import AddressDecision, Destination
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.time_limits import minutes_left
from proxy_addon.filtering.verdict import Reason, Verdict, allow, block
from proxy_addon.identity.principal import Principal

MAX_REPORT_BYTES = 2 * KEPT_TEXT_BYTES
# An upload up to this size is sent on in one piece, which costs less than streaming it.
_SMALL_UPLOAD_BYTES = 64 << 10
_UNDECIDED = allow(Reason.NO_RESPONSE)


@dataclass(frozen=True, slots=True)
class Respond:
    """Answer with a page of our own, without contacting the site."""

    exchange: Exchange
    page: OwnPage


@dataclass(frozen=True, slots=True)
class ReceiveReport:
    """Read the body, which is the form of a block page, and hand it to review."""

    exchange: Exchange


@dataclass(frozen=True, slots=True)
class Tunnel:
    """Accept the CONNECT. Each request inside it is decided by itself."""

    exchange: Exchange


@dataclass(frozen=True, slots=True)
class Forward:
    """Send the request on with these changes, and give its response to a `ResponseFilter`."""

    exchange: Exchange
    address: AddressDecision
    header_edits: HeaderEdits = field(default_factory=dict)
    path: str | None = None
    connect_to: str | None = None
    """Transparent mode: the name to connect to, in place of the address that the client dialled."""
    resolve_as: str | None = None
    """The name whose addresses to use for the site. SafeSearch works so for some engines."""

    @property
    def streams_upload(self) -> bool:
        return not _body_is_at_most(self.exchange.request, _SMALL_UPLOAD_BYTES)


Decision = Respond | ReceiveReport | Tunnel | Forward


def decide_request(
    rules: Rules, principal: Principal, request: RequestInfo, now: datetime, *, accepts_reports: bool = True
) -> Decision:
    """Never raises: a bug of ours falls under `on_unreadable`."""
    exchange, is_connect = Exchange(principal.address, request, _UNDECIDED), request.method == "CONNECT"
    try:
        if is_for_lexgate(rules, request, accepts_reports=accepts_reports):
            if is_connect:
                return Tunnel(exchange)
            return _own_site(rules, principal, exchange, now, accepts_reports=accepts_reports)

        group = policy.find_group(rules, principal, can_sign_in=not request.is_transparent)
        if group is None and _is_for_help(rules, request):  # Someone who needs it may not know a password.
            group = rules.everyone_else
        if group is None:
            return Respond(replace(exchange, verdict=block(Reason.SIGN_IN)), BlockPage())
        if not access.port_is_open(rules.settings.proxy, principal.address, request):
            verdict = block(Reason.PORT, detail=f"port {request.port} is not in connect_ports")
            return Respond(replace(exchange, verdict=verdict), BlockPage())

        exchange = Exchange(principal.address, request, _UNDECIDED, principal.user, group.settings.name)
        # A tunnel to a blocked site is opened all the same: browsers show no page in answer to a CONNECT.
        return Tunnel(exchange) if is_connect else _by_address(rules, group, exchange, now, principal.seconds_used)
    except Exception as fault:
        return after_fault(rules, exchange, fault)


def decide_after_fault(rules: Rules, principal: Principal, request: RequestInfo, fault: Exception) -> Decision:
    """For a front end that failed in its own look-ups."""
    return after_fault(rules, Exchange(principal.address, request, _UNDECIDED), fault)


def forward_for_content(rules: Rules, principal: Principal, request: RequestInfo) -> Forward:
    """Have a page read for every category, whatever the rules say of its address. Review fetches pages so."""
    return Forward(Exchange(principal.address, request, _UNDECIDED), policy.by_content_alone(rules))


def is_for_lexgate(rules: Rules, request: RequestInfo, *, accepts_reports: bool = True) -> bool:
    """Whether Lexgate answers this itself, so that a front end need not look the host up."""
    is_own_path = request.path.startswith(REVOCATION_FOLDER) or (accepts_reports and request.path == REPORT_PATH)
    if is_own_path or normal_host(request.host) == OWN_HOST:
        return True
    # A request made directly to our port gets our site in two cases. On a gateway, devices cannot resolve OWN_HOST.
    # Behind a balancer, its Host header names the balancer, so forwarding it would loop back to us.
    return request.is_direct and (request.is_transparent or bool(rules.settings.proxy.balancers))


def needs_host_addresses(rules: Rules, request: RequestInfo) -> bool:
    return _is_unproven(request) or (rules.blocks_addresses and request.method != "CONNECT")


def decide_addresses(rules: Rules, group: Group, addresses: frozenset[str], now: datetime) -> Verdict | None:
    """One address in a blocked network is enough, as any of a name's may be dialled."""
    known = filter(None, map(address_of, sorted(addresses)))
    verdicts = (policy.decide_address(rules, group, address, now) for address in known)
    return next(filter(None, verdicts), None)


def _is_unproven(request: RequestInfo) -> bool:
    """Over plain HTTP in transparent mode, only DNS ties the Host header to the address that was dialled."""
    return request.is_transparent and request.scheme != "https"


def _is_for_help(rules: Rules, request: RequestInfo) -> bool:
    return all(rules.help_sites.match(name, "/") for name in _destination(request).names)


def _own_site(
    rules: Rules, principal: Principal, exchange: Exchange, now: datetime, *, accepts_reports: bool
) -> Respond | ReceiveReport:
    request, path = exchange.request, exchange.request.path.partition("?")[0]
    group = policy.find_group(rules, principal, can_sign_in=principal.user is not None) or rules.everyone_else
    if path in ("/blocked", CHECK_PATH):  # The group's report gives the date of its last check.
        exchange = replace(exchange, group=group.settings.name)
    if path == "/blocked":
        return Respond(replace(exchange, verdict=block(Reason.TEST_PAGE)), BlockPage())
    exchange = replace(exchange, verdict=allow(Reason.OWN_PAGE))
    if accepts_reports and request.path == REPORT_PATH:
        is_valid = request.method == "POST" and _body_is_at_most(request, MAX_REPORT_BYTES)
        return ReceiveReport(exchange) if is_valid else Respond(exchange, ReportPage(400))
    if path.startswith(REVOCATION_FOLDER):
        return Respond(exchange, RevocationList())
    if path in ("/ca.crt", "/ca.pem"):
        return Respond(exchange, CertificateFile(f"lexgate-{path[1:]}"))
    return Respond(exchange, CheckImage() if path == CHECK_PATH else _status_page(rules, principal, group, now))


def _status_page(rules: Rules, principal: Principal, group: Group, now: datetime) -> StatusPage:
    own = () if group.settings.log_only else (*group.categories, *policy.scheduled(rules, group, now))
    blocked = rules.always_listed.union(own)
    return StatusPage(
        sorted(blocked),
        shows_counts=principal.address.is_loopback,
        unblocked=sorted(rules.settings.category_names - blocked),
        missing_lists=sorted(blocked.intersection(named.category for named in rules.missing_lists)),
        user=principal.user,
        group=None if group.settings.name == EVERYONE else group.settings.name,
        minutes_left=minutes_left(group, principal.seconds_used, now),
        is_monitored=group.settings.monitored,
    )


def _by_address(rules: Rules, group: Group, exchange: Exchange, now: datetime, seconds_used: int) -> Respond | Forward:
    request = exchange.request
    destination = _destination(request)
    if group.has_time_limits and request.kind == "embed":
        referrer = request.headers.get("referer").partition("://")[2].partition("/")[0]
        destination = replace(destination, embedded_in=normal_host(referrer))
    address = policy.decide(rules, group, destination, now, seconds_used)
    if not address.verdict and rules.blocks_addresses:
        addresses = request.host_addresses | {request.original_destination} - {""}
        address = replace(address, verdict=decide_addresses(rules, group, addresses, now))
    if address.verdict:
        exchange = replace(exchange, verdict=address.verdict)
        if address.verdict.blocked:
            return Respond(exchange, BlockPage())

    edits, connect_to = request_edits(request.headers), None
    if _is_unproven(request) and request.host_addresses and request.original_destination not in request.host_addresses:
        connect_to = request.host  # So a forged Host header reaches the site that it names, and no other.
    cookie = request.headers.get("cookie")
    rewrite = safesearch.rewrite(rules.search_engines, group.settings, destination.names, request.path, cookie)
    if rewrite is None:
        return Forward(exchange, address, edits, None, connect_to)
    if rewrite.resolve_as and request.is_transparent:
        connect_to = request.sni or request.host
    return Forward(exchange, address, edits | rewrite.headers, rewrite.path, connect_to, rewrite.resolve_as)


def _destination(request: RequestInfo) -> Destination:
    headers = request.headers
    names = request.names
    names_are_proven = True
    if request.is_transparent:
        # An allow rule applies only if the request will really reach the site that it names. Over HTTPS the site's
        # certificate must bear the SNI. Over HTTP we connect to where the name resolves, if it does.
        names_are_proven = bool(request.host_addresses if _is_unproven(request) else request.sni)
        names.discard(request.original_destination)
        if not (names_are_proven and names):
            names |= {request.original_destination} - {""}
    media_types = headers.get("content-type") + headers.get("accept")
    return Destination(frozenset(map(normal_host, names)), request.path, media_types, names_are_proven)


def after_fault(rules: Rules, exchange: Exchange, fault: Exception) -> Decision:
    exchange = replace(exchange, verdict=rules.after_fault(fault), fault=fault)
    if exchange.verdict.blocked:
        return Respond(exchange, BlockPage())
    if exchange.request.method == "CONNECT":
        return Tunnel(exchange)
    return Forward(exchange, policy.by_content_alone(rules), request_edits(exchange.request.headers))


def _body_is_at_most(request: RequestInfo, size: int) -> bool:
    """False if the size is not known."""
    length = request.headers.get("content-length")
    is_known = length.isascii() and length.isdigit() and not request.headers.get("transfer-encoding")
    return is_known and int(length[:20]) <= size
