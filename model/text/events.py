"""The text in event streams and JSON lines, which is how chatbots answer and feeds update."""

import re
from collections.abc import Callable
from functools import lru_cache

from model.text.answers import Answer
from model.text.loops import SHORTEST_PROSE
from model.text.prose import JsonProse, Workload, unescape

# An event stream's field, or the code before each line in the data streams of Vercel's AI SDK.
_FIELD = re.compile(r"""(data|event|id|retry|):|(\w):(?=["\[{])""")
_LONGEST_FIELD = len("retry:")
_LINE_END = re.compile(r"\r\n?|\n")
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_BETWEEN_STRINGS = re.compile(r"(?:[\s\x1e,:\[\]{}\d.+\-eE]++|true|false|null|NaN|\)\]\}')*+")
_JSON_START = re.compile(r"""[\s\x1e,\]}]*+(?:[\[{][\s\[{\d,]*+(?:"|\Z)|"|\Z)""")
# Fields that name things. Their values are no text, unless one is a sentence.
_LABEL = re.compile(
    r"(?:^|[_.-])(?i:(?:uu|g)?ids?|(?:user|file)?name|model|type|role|status|object|event|kind|key|slug|tags?|ur[il]"
    r"|path|reason|obfuscation|signature)$|[a-z](?:Ids?|ID|Name|Type|Key|Url|Reason|Version)$|^op?$"
)
# A longer line is read as it comes, as JSON or as plain text.
_LONG_LINE = 1 << 18
_MAX_ANSWERS, _REMEMBERED, _LONGEST_KEY, _MAX_PLACES = 64, 256, 64, 8
# Pieces this long come again only as a repeat, and are long enough to hold markup or JSON of their own.
_MESSAGE = 32


class EventText:
    """Gives the words of each event as it ends. The values of each field are read in order, as one `Answer`.

    Like `JsonProse` it does not parse, so it needs to know neither a service's field names nor how records are framed.
    """

    def __init__(self, workload: Workload, read_markup: Callable[[str], str], *, is_shown: bool) -> None:
        """With `is_shown`, a browser would show the body as it is, so sentences in comments and ids count too."""
        self._workload = workload
        self._is_shown = is_shown
        self._prose = JsonProse(workload, read_markup, remembers=_REMEMBERED)
        self._line = ""
        self._tried = 0
        self._rest_of_line: Callable[[str], str] | None = None
        self._follows_return = self._follows_data = False
        self._strips_space = True
        self._event = self._key = self._pointer = ""
        self._lists_tokens = False
        self._answers: dict[tuple[str, int], Answer] = {}
        self._seen: dict[int, None] = {}
        self._last: tuple[Answer | None, int] = None, 0

    @property
    def kept(self) -> int:
        """About how many characters would take the memory that it keeps."""
        return len(self._line) + self._prose.kept + 160 * len(self._answers) + 20 * len(self._seen)

    def feed(self, text: str) -> str:
        if not text:
            return ""
        *lines, rest = _LINE_END.split(text.removeprefix("\n") if self._follows_return else text)
        self._follows_return = text.endswith("\r")
        self._workload.items += 2 * len(lines)
        out = [self._end_line(line) for line in lines]
        if self._rest_of_line:
            out.append(self._rest_of_line(rest))
        else:
            self._line += rest
            if len(self._line) > _LONG_LINE:
                out.append(self._read_as_it_comes())
        return "".join(out)

    def flush(self) -> str:
        """Read what has come of a line that is no field of an event: some servers never end one."""
        line = self._line
        if self._rest_of_line:
            return self._prose.flush()
        if len(line) <= max(_LONGEST_FIELD, self._tried + self._tried // 8) or _FIELD.match(line):
            return ""
        if not _JSON_START.match(line[:_LONGEST_KEY]):
            return self._read_as_it_comes()
        if not line[-4:].rstrip(" ,").endswith(("}", "]")):
            return ""
        if (text := self._read_json(line)) is None:
            self._tried = len(line)
            return ""
        self._line, self._tried = "", 0
        return text

    def close(self) -> str:
        return self._end_line("") + "".join(answer.close() for answer in self._answers.values())

    def _read_as_it_comes(self) -> str:
        line, self._line = self._line, ""
        field = _FIELD.match(line)
        self._rest_of_line = self._prose.feed if _JSON_START.match(line, field.end() if field else 0) else str
        return self._rest_of_line(line)

    def _end_line(self, end: str) -> str:
        line, self._line, self._tried = self._line + end, "", 0
        if read := self._rest_of_line:
            self._rest_of_line = None
            return f"{read(line)}{self._prose.close()}\n"
        follows_data, self._follows_data = self._follows_data, False
        if not line:
            self._event = ""
            return ""
        field = _FIELD.match(line)
        if field is None or field[2]:
            self._key = field[2] if field else self._key
            text = self._read_json(line[2:] if field else line)
            return self._read_broken(line) if text is None else text
        value = line[field.end() :]
        if field[1] == "data":
            return self._read_data(value, follows_data)
        if field[1] == "event":
            self._event = value.strip()[:_LONGEST_KEY]
        return self._prose.read([value]) if self._is_shown else ""

    def _read_data(self, value: str, follows_data: bool) -> str:
        # Servers that put no space after the colon mean a space there as part of the text, whatever the standard says.
        self._strips_space &= value[:1] in ("", " ")
        value = value.removeprefix(" ") if self._strips_space else value
        self._key, self._follows_data = self._key if follows_data else self._event, True
        if '"' in value:
            if (text := self._read_json(value)) is not None:
                return text
            if value.startswith(('{"', '[{"', '["')):
                return self._read_broken(value)
        if value == "[DONE]":
            return ""
        return self._add(("", hash(self._event)), "\n" * follows_data + value or "\n")

    def _read_broken(self, line: str) -> str:
        return self._prose.feed(line) + self._prose.close() if line.lstrip().startswith(('{"', '[{"')) else f"{line}\n"

    def _read_json(self, text: str, depth: int = 0) -> str | None:
        """The words in a line of JSON, or None if it is something else."""
        parts = _STRING.split(text)
        self._workload.items += len(parts)
        if not _BETWEEN_STRINGS.fullmatch(" ".join(parts[::2])):
            return None
        out, key, place = [], self._key, 0
        for string, after in zip(parts[1::2], parts[2::2], strict=True):
            if after.lstrip().startswith(":"):
                key, place = string[:_LONGEST_KEY], 0
                self._lists_tokens |= key == "top_logprobs"
                continue
            place += place < _MAX_PLACES
            if key == "p" and string[:1] in ("", "/"):
                self._pointer = string[:_LONGEST_KEY]  # In ChatGPT's patches, where this and later values of "v" go.
            elif _is_label(key):
                out.append(self._prose.read([string]) if string.count(" ") > 1 else "")
            elif string and not (key == "token" and self._lists_tokens):
                string = unescape(string) if "\\" in string else string
                is_nested = depth < 2 and string.startswith(('{"', '["', "[{", "[["))
                inner = self._read_json(string, depth + 1) if is_nested else None
                name = self._pointer if key == "v" and self._pointer else key
                out.append(self._add((name, place), string) if inner is None else inner)
        self._key = key
        return "".join(out)

    def _add(self, name: tuple[str, int], piece: str) -> str:
        self._workload.items += 8
        if self._is_repeat(name, piece):
            return ""
        if len(piece) >= SHORTEST_PROSE and ("<" in piece or "&" in piece):
            piece = self._prose.without_markup(piece).strip("\n") or "\n"
        text = ""
        answer = self._answers.pop(name, None) or Answer()
        if len(self._answers) == _MAX_ANSWERS:
            text = self._answers.pop(next(iter(self._answers))).close()
        self._answers[name] = answer
        words = answer.add(piece)
        # Some services send each new word, and the answer so far beside it.
        if not words or (self._last[1] == hash(words) and self._last[0] is not answer):
            return text
        self._last = answer, hash(words)
        return text + words

    def _is_repeat(self, name: tuple[str, int], piece: str) -> bool:
        """Whether a whole message has been read already, in one piece or in many."""
        is_in_answer = name in self._answers and self._answers[name].is_joined
        if len(piece) < _MESSAGE and (is_in_answer or piece != piece.strip() or " " not in piece):
            return False
        self._workload.items += 16 + len(self._answers) // 4
        joined = [answer for answer in self._answers.values() if answer.is_joined]
        return self._was_seen(piece) or any(answer.is_repeated_by(piece) for answer in joined)

    def _was_seen(self, piece: str) -> bool:
        was_seen = self._seen.pop(hash(piece), True) is None
        if len(self._seen) == _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        self._seen[hash(piece)] = None
        return was_seen


@lru_cache(maxsize=1024)
def _is_label(key: str) -> bool:
    return _LABEL.search(key) is not None
