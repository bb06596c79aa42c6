"""Text as chatbots stream it and as scripts carry it, in the shapes of real services."""

import json
import re
from itertools import accumulate

EVENTS, LINES, JSON, PLAIN = "text/event-stream", "application/x-ndjson", "application/json", "text/plain"


def words(text):
    return re.findall(r"\s*\S+", text)


def words_then_spaces(text):
    return re.findall(r"\S+\s*", text)


def tokens(text):
    return re.findall(r" ?\w{1,3}|\n+|.", text)


def slices(text):
    return [text[at : at + 41] for at in range(0, len(text), 41)]


def data(value, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(value)}\n\n"


def openai_chat(pieces):
    head = {"id": "chatcmpl-9kill", "object": "chat.completion.chunk", "model": "shot gun", "service_tier": "murder"}
    yield data(head | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": ""}}]})
    for number, piece in enumerate(pieces):
        odds = {"content": [{"token": piece, "logprob": -0.5, "top_logprobs": [{"token": " knife", "logprob": -9e-3}]}]}
        choice = {"index": 0, "delta": {"content": piece}, "logprobs": odds, "finish_reason": None}
        yield data(head | {"choices": [choice], "obfuscation": "Gun"[: number % 4], "nonce": f"aB{number}x"})
    yield data(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    yield "data: [DONE]\n\n"


def openai_responses(pieces):
    def event(kind, **fields):
        return data({"type": f"response.{kind}", **fields}, f"response.{kind}")

    part = {"type": "output_text", "text": "".join(pieces)}
    yield event("created", response={"id": "resp_1", "status": "in_progress", "output": []})
    for number, piece in enumerate(pieces):
        yield event("output_text.delta", item_id="msg_1", sequence_number=number, delta=piece)
    yield event("output_text.done", text=part["text"])
    yield event("content_part.done", part=part)
    yield event("completed", response={"id": "resp_1", "status": "completed", "output": [{"content": [part]}]})


def chatgpt(pieces):
    def append(piece):
        return {"p": "/message/content/parts/0", "o": "append", "v": piece}

    yield data("v1", "delta_encoding")
    message = {"id": "7f-3a", "author": {"role": "assistant"}, "content": {"content_type": "text", "parts": [""]}}
    yield data({"p": "", "o": "add", "v": {"message": message}, "c": 0}, "delta")
    yield data(append(pieces[0]), "delta")
    yield from (data({"v": piece}, "delta") for piece in pieces[1:-1])
    finish = {"p": "/message/status", "o": "replace", "v": "finished_successfully"}
    yield data({"p": "", "o": "patch", "v": [finish, append(pieces[-1])]}, "delta")


def anthropic(pieces):
    yield data({"type": "message_start", "message": {"id": "msg_01", "model": "claude-x"}}, "message_start")
    for piece in pieces:
        delta = {"type": "text_delta", "text": piece}
        yield data({"type": "content_block_delta", "index": 0, "delta": delta}, "content_block_delta")
        yield data({"type": "ping"}, "ping")
    yield data({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}, "message_delta")


def _candidate(piece):
    return {"candidates": [{"content": {"parts": [{"text": piece}], "role": "model"}}], "modelVersion": "gemini-x"}


def gemini(pieces):
    return (data(_candidate(piece)).replace("\n", "\r\n") for piece in pieces)


def gemini_array(pieces):
    for number, piece in enumerate(pieces):
        yield (",\r\n" if number else "[") + json.dumps(_candidate(piece), indent=2)
    yield "]"


def ollama(pieces):
    for number, piece in enumerate([*pieces, ""]):
        message = {"role": "assistant", "content": piece}
        yield json.dumps({"model": "llama3", "created_at": f"2027-03-01T09:00:00.{number}Z", "message": message}) + "\n"


def vercel(pieces):
    yield 'f:{"messageId":"msg-1"}\n'
    yield from (f"0:{json.dumps(piece)}\n" for piece in pieces)
    yield 'd:{"finishReason":"stop","usage":{"promptTokens":9}}\n'


def plain_data(pieces, colon="data: "):
    return ("".join(f"{colon}{line}\n" for line in piece.split("\n")) + "\n" for piece in pieces)


def so_far(pieces):
    return (data({"message": {"id": "m1", "content": {"parts": [text]}}}) for text in accumulate(pieces))


# Each takes the pieces of an answer, and gives the events.
SERVICES = {
    "OpenAI chat": (EVENTS, openai_chat),
    "OpenAI responses": (EVENTS, openai_responses),
    "ChatGPT": (EVENTS, chatgpt),
    "Anthropic": (EVENTS, anthropic),
    "Gemini": (EVENTS, gemini),
    "Gemini's array": (JSON, gemini_array),
    "Ollama": (LINES, ollama),
    "Ollama as JSON": (JSON, ollama),
    "Vercel": (PLAIN, vercel),
    "plain data": (EVENTS, plain_data),
    "events as plain text": (PLAIN, anthropic),
    "JSON strings": (EVENTS, lambda pieces: map(data, pieces)),
    "unknown fields": (LINES, lambda pieces: (json.dumps({"n": n, "zz": p}) + "\n" for n, p in enumerate(pieces))),
    "records with no line ends": (JSON, lambda pieces: (json.dumps({"t": piece}) for piece in pieces)),
    "JSON in JSON": (EVENTS, lambda pieces: (data({"payload": json.dumps({"t": piece})}) for piece in pieces)),
    "no framing at all": (EVENTS, iter),
    "the answer so far": (EVENTS, so_far),
    "the answer so far, with a cursor": (EVENTS, lambda pieces: (data({"a": f"{t}▌"}) for t in accumulate(pieces))),
    "the answer so far, as markup": (
        EVENTS,
        lambda pieces: (data({"a": f"<p class=a>{t}</p>"}) for t in accumulate(pieces)),
    ),
}

# Each takes a text, and gives a script that has it as data.
SCRIPTS = {
    "JSON": lambda text: json.dumps({"post": {"id": 7, "body": text}}),
    "a guard": lambda text: ")]}'," + json.dumps([text]),
    "a loop as a guard": lambda text: "for (;;);" + json.dumps({"a": text}),
    "JSONP": lambda text: f"/**/ typeof cb === 'function' && cb({json.dumps({'a': text})});",
    "a variable": lambda text: f"/* it's made by a tool */\nvar data = {json.dumps({'a': [1, text]}, indent=2)};",
    "after other statements": lambda text: f'"use strict";window.a=window.a||{{}};a.b={json.dumps([text])}',
    "bare keys": lambda text: f"export default {{id: 1, body: {text!r}}}",
    "a template": lambda text: f"const page = {{body: `{text}`}}",
    "JSON.parse": lambda text: f"window.__STATE__ = JSON.parse({json.dumps(json.dumps({'a': text}))})",
    "hexadecimal escapes": lambda text: (
        "d = JSON.parse('" + re.sub(r'[{}"\\]', lambda mark: f"\\x{ord(mark[0]):02x}", json.dumps({"a": text})) + "')"
    ),
    "pushed text": lambda text: f"self.__next_f.push([1,{json.dumps(text)}])",
    "pushed rows": lambda text: (
        "self.__next_f.push([1,"
        + json.dumps(
            "5:" + json.dumps([["$", "p", None, {"class_name": "a_b"}]] * 30 + [{"children": text}], separators=",:")
        )
        + "])"
    ),
    "pushed JSON": lambda text: f"queue.push({json.dumps(json.dumps([text]))})",
}
