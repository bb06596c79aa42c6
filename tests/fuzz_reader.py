"""Coverage-guided fuzzing of the path from bytes to words. Run: python tests/fuzz_reader.py -max_total_time=60"""

import gzip
import sys

import atheris

with atheris.instrument_imports(include=["model"]):
    from model.text.fast import split_runs
    from model.text.media import Kind, MediaType, parse_content_type
    from model.text.reader import BodyReader

CODINGS = [[], [], [], [], ["gzip"], ["deflate"], ["br"], ["zstd"], ["br", "gzip"]]
CHARSETS = [None, None, "utf-8", "utf-16", "shift_jis", "iso-2022-jp", "gbk", "windows-874"]
# The tokenizer is native code that gives the fuzzer no feedback, so it is handed whole tags.
PARTS = [
    *(f"<{end}{tag}>".encode() for end in ("", "/") for tag in ("p", "script", "noscript", "svg", "template", "title")),
    *(
        b"<script type=application/json>",
        b"<meta charset=",
        b"<iframe srcdoc='",
        b"<!--",
        b"<![CDATA[",
        b'"one two three ',
    ),
    *(b"\\u", b"\\ud83d", b"\xff\xfe", b"<?xml encoding='", b"<plaintext>", b"<img alt=", b"&#x", b'["', b" " * 1500),
    *(b"data: ", b"\n\n", b'0:"', b'{"v":"', b'"}', b" word", b"a = [", b"/*", b"){"),
]


def read(data):
    source = atheris.FuzzedDataProvider(data)
    media = MediaType(source.PickValueInList(list(Kind)), source.PickValueInList(CHARSETS), source.ConsumeBool())
    codings, size, flushing = source.PickValueInList(CODINGS), source.ConsumeIntInRange(1, 300), source.ConsumeBool()
    body = source.ConsumeBytes(source.remaining_bytes())
    parse_content_type(body.decode("latin-1"))
    if not codings:
        body = b"".join(PARTS[byte] if byte < len(PARTS) else bytes([byte]) for byte in body)
    elif codings[-1] == "gzip" and flushing:
        body = gzip.compress(body)
    reader, words = BodyReader(media, codings, split_runs, on_script_data=split_runs, on_field_names=split_runs), []
    for at in range(0, len(body), size):
        words += [word for step in reader.feed(body[at : at + size]) for word in step]
        words += reader.flush() if flushing else []
    assert all(word.split() == [word] for word in words + reader.close())


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
