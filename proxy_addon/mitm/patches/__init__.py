"""All that touches mitmproxy's private API. tests/wire runs it against each supported version.

Importing this changes nothing: `install` does. Names are written as `module:attribute`, so that all are checked before
any module here that builds on them is imported.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pkgutil import resolve_name

from model.support.errors import UserError

_HTTP = "mitmproxy.proxy.layers.http"
_HANDLER = "mitmproxy.proxy.server:ConnectionHandler"
_TLS = "mitmproxy.proxy.layers.tls:TLSLayer"


@dataclass(frozen=True)
class Patch:
    name: str
    """That of its module in this package."""
    reason: str
    replaces: Mapping[str, str] = field(default_factory=dict)
    """Each target, and the name in the patch's module that takes its place."""
    needs: Sequence[str] = ()
    """What else it overrides or calls. An override of a method that has been renamed would be skipped in silence."""


def _members(owner: str, names: str) -> list[str]:
    return [f"{owner}.{name}" for name in names.split()]


REQUIRED = (
    Patch(
        "held_response",
        "The hooks offer a body either buffered without limit or streamed beyond recall. A filter must hold its start, "
        "then replace it or let it flow. This also discards refused uploads, and relays WebSocket messages unkept.",
        {f"{_HTTP}:HttpStream": "FilteredStream"},
        _members(
            f"{_HTTP}:HttpStream",
            """_handle_event state_wait_for_request_headers state_consume_request_body state_wait_for_response_headers
            state_consume_response_body state_stream_response_body start_response_stream send_response state_done
            state_errored make_server_connection handle_protocol_error flow_done passthrough handle_connect_finish""",
        ),
    ),
    Patch(
        "origin_stream",
        "No hook can cancel an origin's response, or send a request again.",
        needs=[f"{_HTTP}:HttpLayer.event_to_child", f"{_HTTP}._events:RequestProtocolError"],
    ),
    Patch(
        "origin_errors",
        "mitmproxy reports why an origin failed only as text, some of it about its own options.",
        needs=[f"{_HTTP}._events:ResponseProtocolError.code"],
    ),
    Patch(
        "origin_pool",
        "mitmproxy dials an HTTP/1 origin anew for each HTTP/2 request, and remembers a failure while a client stays.",
        {
            f"{_HTTP}:HttpLayer.__init__": "init",
            f"{_HTTP}:HttpLayer.get_connection": "get_connection",
            f"{_HTTP}:HttpLayer.register_connection": "register_connection",
        },
    ),
    Patch(
        "backpressure",
        "A fast sender and a slow HTTP/2 receiver would fill the memory.",
        needs=_members(f"{_HTTP}:HttpStream", "start_request_stream state_stream_request_body"),
    ),
    Patch(
        "http1_origin",
        "mitmproxy refuses heads and chunks that browsers accept, hangs on 103 Early Hints, and fails on trailers.",
        {f"{_HTTP}:Http1Client": "Http1Origin"},
    ),
    Patch(
        "http1_limits",
        "mitmproxy buffers a request's head without limit, waits for ever on one that is not HTTP, and fails on "
        "trailers. A response must be framed anew for its client.",
        {f"{_HTTP}:Http1Server": "Http1Browser"},
        [
            *_members(f"{_HTTP}._http1:Http1Connection", "read_headers read_body wait send"),
            "h11._readers:ChunkedReader",
        ],
    ),
    Patch(
        "http2_origin",
        "mitmproxy ends every stream at a graceful GOAWAY, or at one loose header.",
        {f"{_HTTP}:Http2Client": "Http2Origin"},
        [
            *_members(f"{_HTTP}._http2:Http2Client", "_handle_event2 handle_h2_event protocol_error close_connection"),
            "h2.connection:H2Connection._receive_goaway_frame",
            "h2.stream:H2Stream._initialize_content_length",
        ],
    ),
    Patch(
        "http2_flow_control",
        "mitmproxy grants every sender a 2 GiB window, so one stream cannot be paused.",
        {f"{_HTTP}:Http2Server": "Http2Browser"},
        [f"{_HTTP}._http2:Http2Connection._handle_event", "h2.connection:H2Connection.acknowledge_received_data"],
    ),
    Patch(
        "transport",
        "Backpressure and the memory budget need to know what waits on each connection.",
        needs=["asyncio.selector_events:_SelectorTransport.max_size"],
    ),
    Patch(
        "read_loop",
        "A socket cannot be paused, one stalled upload stops all of a client's streams, and a socket can outlive its "
        "client.",
        {f"{_HANDLER}.handle_connection": "handle_connection"},
        _members(_HANDLER, "server_event"),
    ),
    Patch(
        "wakeups",
        "The hold timer and backpressure need a timer that can fire early.",
        {f"{_HANDLER}.wakeup": "wakeup"},
    ),
    Patch(
        "idle_timeout",
        "mitmproxy closes a WebSocket or an event stream that is quiet for ten minutes.",
        {f"{_HANDLER}.on_timeout": "on_timeout"},
    ),
    Patch(
        "tls_buffers",
        "OpenSSL's buffers keep the size of the largest piece that has passed, and mitmproxy hangs on a fatal alert.",
        {f"{_TLS}.send_data": "send_data", f"{_TLS}.receive_data": "receive_data"},
    ),
    Patch(
        "host_names",
        "mitmproxy refuses some international names that browsers accept, and respells others.",
        {
            "mitmproxy.net.check:is_valid_host": "is_valid_host",
            "mitmproxy.net.http.url:is_valid_host": "is_valid_host",
            "mitmproxy.net.http.url:parse_authority": "parse_authority",
        },
    ),
    Patch(
        "own_errors",
        "mitmproxy answers an invalid request with a page of its own.",
        {
            f"{_HTTP}._http1:make_error_response": "make_error_response",
            f"{_HTTP}._http2:format_error": "format_error",
        },
    ),
    Patch(
        "silent_tunnel",
        "mitmproxy waits for a tunnel's client to speak, and in some protocols the server speaks first.",
        needs=["mitmproxy.proxy.layer:NextLayer"],
    ),
    Patch(
        "suspend",
        "A costly page must let other connections run, and a layer can wait only for a hook.",
        needs=["mitmproxy.proxy.commands:StartHook"],
    ),
    Patch(
        "dialling",
        "mitmproxy looks a name up again after the hook that checks its addresses, and waits minutes on each address. "
        "Its parent proxy is a mode of its own, with no exceptions and no transparent mode.",
        {
            "asyncio:open_connection": "dial",
            f"{_HANDLER}.open_connection": "open_connection",
        },
    ),
    Patch(
        "accept",
        "Workers share listening sockets, and a balancer's PROXY header gives the client's address.",
        needs=_members("mitmproxy.proxy.mode_servers:ServerInstance", "make handle_stream"),
    ),
)
# Only for a worker, where ours are the only addons. Each stays while `benchmarks.speedups` shows that it saves 5%.
FOR_SPEED = (
    Patch(
        "direct_hooks",
        "mitmproxy runs each hook in a task of its own, and offers it to every addon.",
        {
            f"{_HTTP}:HttpStream": "DirectHookStream",
            "mitmproxy.proxy.mode_servers:ProxyConnectionHandler.handle_hook": "handle_hook",
        },
        [f"{_HTTP}._hooks:HttpResponseHook"],
    ),
    Patch(
        "large_reads",
        "mitmproxy sends what a socket gives through all its layers at once, however little, and at most 64 KiB.",
        {f"{_HANDLER}.handle_connection": "handle_connection"},
    ),
    Patch(
        "direct_reads",
        "asyncio copies what a socket gives twice, and wakes a task for it.",
        {f"{__name__}.read_loop:Reader": "DirectReader"},
        ["asyncio:StreamReader._wakeup_waiter"],
    ),
    Patch(
        "direct_openssl",
        "pyOpenSSL takes four calls and a new buffer for each TLS record.",
        {f"{__name__}.tls_buffers:{name}": name for name in ("encrypt", "decrypt")},
        _members("OpenSSL:SSL", "_ffi _lib Connection._raise_ssl_error"),
    ),
    Patch(
        "lean_objects",
        "mitmproxy checks the type of every field of every message, and compares and copies its objects slowly.",
        {
            "mitmproxy.http:MessageData.__post_init__": "skip_type_checks",
            "mitmproxy.http:Request.first_line_format": "first_line_format",
            "mitmproxy.proxy.commands:StartHook.__new__": "new_unchecked",
            "mitmproxy.proxy.events:CommandCompleted.__new__": "new_unchecked",
            "mitmproxy.http:Headers.__init__": "init_headers",
            "mitmproxy.http:Headers.get": "get_header",
            "mitmproxy.http:Headers.__contains__": "has_header",
            "mitmproxy.connection:Connection.__eq__": "is_same",
            "mitmproxy.connection:Connection.__hash__": "hash_of_identity",
            "mitmproxy.optmanager:_Option.current": "current_option",
            "mitmproxy.proxy.context:Context.fork": "fork",
        },
        ["mitmproxy.optmanager:unset"],
    ),
    Patch(
        "data_frames",
        "h2 takes a body through its state machines a frame at a time, and formats each for a log that is off.",
        {
            f"{_HTTP}._http2:BufferedH2Connection": "BulkConnection",
            "hyperframe.frame:Frame.__repr__": "describe",
            "hyperframe.frame:Flags": "plain_flags",
        },
    ),
)


def install(patches: Iterable[Patch]) -> None:
    """Change nothing unless every target exists. It is safe to call again."""
    patches = list(patches)
    for patch in patches:
        for name in (*patch.replaces, *patch.needs):
            try:
                resolve_name(name)
            except (ImportError, AttributeError) as error:
                raise UserError(
                    f"mitmproxy {version('mitmproxy')} lacks {name}, which the {patch.name} patch needs. "
                    "Install Lexgate again, to get a version that it supports."
                ) from error
    # Each module subclasses or keeps the originals, so all are imported before any is replaced.
    replacements = [
        (target, resolve_name(f"{__name__}.{patch.name}:{ours}"))
        for patch in patches
        for target, ours in patch.replaces.items()
    ]
    for target, replacement in replacements:
        module, _, path = target.partition(":")
        owner, _, name = path.rpartition(".")
        setattr(resolve_name(f"{module}:{owner}"), name, replacement)
