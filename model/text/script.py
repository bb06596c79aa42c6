"""The data inside JavaScript, which is how many sites deliver their text. The program around it is not read."""

import re
from collections.abc import Callable

from model.text.fast import scan_script
from model.text.loops import JSON_IN_STRING, SAW_CODE, SAW_STATEMENT, SCRIPT_START, SHORTEST_PROSE

# A token that has not ended is scanned again from its start. Once it is this long, it waits for much more text.
_SHORT_TOKEN = 1 << 10
# Past this length it is read in parts.
_LONG_TOKEN = 1 << 19
_QUOTES = "\"'`"

# Put before JSON, these keep another site from running it as a script.
_GUARDS = (")]}'", "for(;;);", "for (;;);", "while(1);", "while (1);", "while(true);")
_GUARD = re.compile(rf"\s*(?:{'|'.join(map(re.escape, _GUARDS))})")
_JSON_OR_JSONP = re.compile(r"""[\s,]*+(?:/\*\*/\s*+)?(?:typeof [^&]{1,200}&&\s*+)?(?:[\w$.]++\s*+\()?[\s\[{]++\"""")


class ScriptData:
    """Gives the prose in a script's object and array literals, and in JSON that it holds as a string."""

    _until_code = False

    def __init__(self, read_strings: Callable[[list[str]], str]) -> None:
        self._read_strings = read_strings
        self._state = SCRIPT_START
        self._unfinished = ""
        self._scanned = 0

    @property
    def kept(self) -> int:
        return len(self._unfinished)

    def feed(self, text: str) -> str:
        self._unfinished += text
        if self._scanned > _SHORT_TOKEN and self.kept <= _LONG_TOKEN:
            return ""
        prose = self._scan()
        return prose + self._cut_token() if self.kept > _LONG_TOKEN else prose

    def flush(self) -> str:
        """A script shows nothing before it has ended."""
        return ""

    def close(self) -> str:
        return self._scan()

    def _scan(self) -> str:
        strings, self._state, rest = scan_script(self._unfinished, self._state, SHORTEST_PROSE, self._until_code)
        self._unfinished = self._unfinished[rest:]
        self._scanned = self.kept
        return self._read_strings(strings) if strings else ""

    def _cut_token(self) -> str:
        """Read the unfinished token as if it had ended, and open another like it for the rest."""
        token, self._scanned = self._unfinished, 0
        if token[0] not in _QUOTES:
            self._unfinished = f"{token[:2]} {token[-1]}"
            return ""
        end = token.rfind(" ", -_SHORT_TOKEN)
        end = end if end > 0 else len(token.rstrip("\\"))
        rest = token[end:] if token[end : end + 1] == " " else "\\" * ((len(token) - end) % 2)
        self._unfinished = token[0] + ("[[" if JSON_IN_STRING.match(token, 1) else "") + rest
        return self._read_strings(scan_script(f"{token[:end]} {token[0]}", self._state, SHORTEST_PROSE, False)[0])


class ScriptFile(ScriptData):
    """A response labelled JavaScript. It is read while it is only data, so a program is let go at its first lines."""

    _until_code = True

    def __init__(self, read_strings: Callable[[list[str]], str]) -> None:
        super().__init__(read_strings)
        self._has_begun = False
        self.has_prose = False
        self.is_json = False
        """Whether it starts as JSON or JSONP does."""

    @property
    def is_program(self) -> bool:
        """Whether a function or a block has begun, or whole statements have passed with no prose in them."""
        _, brackets, seen = self._state
        is_in_data = self.has_prose or self.is_json or brackets or self._unfinished.startswith(tuple(_QUOTES))
        return bool(seen & SAW_CODE or (seen & SAW_STATEMENT and not is_in_data))

    def feed(self, text: str) -> str:
        if not self._has_begun:
            text = text[guard.end() :] if (guard := _GUARD.match(text)) else text
            self._has_begun, self.is_json = True, _JSON_OR_JSONP.match(text) is not None
        prose = super().feed(text)
        # A long token waits less here: a program may follow it, or the last bytes that the client needs.
        return self._noted(prose + self._scan() if self.kept > self._scanned + self._scanned // 64 else prose)

    def close(self) -> str:
        prose = super().close()
        if self._unfinished.startswith(tuple(_QUOTES)):
            self._unfinished += f" {self._unfinished[0]}"  # It was cut short.
            prose += self._scan()
        return self._noted(prose)

    def _noted(self, prose: str) -> str:
        self.has_prose |= bool(prose)
        return prose


def may_be_only_a_guard(head: bytes) -> bool:
    """Whether the first bytes of a script say nothing yet of what follows."""
    start = head.decode("latin-1").removeprefix("\xef\xbb\xbf").strip(" \t\r\n,")
    return len(head) < 3 or any(guard.startswith(start) for guard in _GUARDS)
