# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""The loops of `loops.py`, compiled. That file says what they do; this one must give the same results."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import sys
from types import GetSetDescriptorType, MethodDescriptorType

from turbohtml import Token, TokenType

cdef extern from *:
    int lowest_bit "__builtin_ctzll" (uint64_t bits) noexcept

if sys.byteorder != "little":
    raise ImportError("these loops read eight bytes at once, lowest first")

cdef extern from "Python.h":
    object PyUnicode_New(Py_ssize_t size, Py_UCS4 largest)
    void *PyUnicode_DATA(object text)
    int PyUnicode_KIND(object text)
    object PyUnicode_FromKindAndData(int kind, const void *data, Py_ssize_t size)
    int METH_VARARGS

    ctypedef struct PyMethodDef:
        void *ml_meth
        int ml_flags

    ctypedef struct PyMethodDescrObject:
        PyMethodDef *d_method

    ctypedef struct PyGetSetDef:
        object (*get)(object, void *)
        void *closure

    ctypedef struct PyGetSetDescrObject:
        PyGetSetDef *d_getset

cdef enum:
    BREAKS = 1
    OPENS = 2
    SHUTS = 4
    HAS_ALT = 8
    IS_FOREIGN = 16
    IS_CODE = 32
    IS_META = 64
    IS_SCRIPT = 128

cdef enum:
    BEFORE_OPERAND, AFTER_OPERAND, AFTER_PARENTHESIS, AFTER_EQUALS, AT_KEY, AFTER_KEY, AT_VALUE

cdef enum:
    SAW_STATEMENT = 1
    SAW_CODE = 2
    SHORTEST_PROSE = 12

cdef struct Script:
    int place, seen
    uint64_t brackets

cdef object TEXT = TokenType.TEXT
cdef object START_TAG = TokenType.START_TAG
cdef object TOKEN = Token
cdef tuple ARIA_LABEL = ("aria-label",), ALT = ("alt",), TYPE_ = ("type",), NAME = ("name",), PROPERTY = ("property",)

ctypedef object (*Method)(object, tuple)

ctypedef fused unit:
    unsigned char
    unsigned short
    unsigned int


cdef PyGetSetDef *getter(descriptor) except NULL:
    """The C function behind a property. Calling it directly saves a look-up for each token."""
    if type(descriptor) is not GetSetDescriptorType:
        raise ImportError("this release of turbohtml has another kind of Token")
    return (<PyGetSetDescrObject *>descriptor).d_getset


cdef Method method(descriptor) except NULL:
    """The C function behind a method, to be given arguments that are packed once."""
    if type(descriptor) is not MethodDescriptorType or (<PyMethodDescrObject *>descriptor).d_method.ml_flags != METH_VARARGS:
        raise ImportError("this release of turbohtml has another kind of Token")
    return <Method>(<PyMethodDescrObject *>descriptor).d_method.ml_meth


cdef PyGetSetDef *TAG = getter(Token.tag)
cdef PyGetSetDef *TYPE = getter(Token.type)
cdef PyGetSetDef *DATA = getter(Token.data)
cdef Method attr = method(Token.attr)


cdef inline bint may_hold(value, str ending):
    return value is not None and ending in (<str?>value).lower()


@cython.final
cdef class Roles:
    """A dictionary of roles, with a cache in front. Each token's tag is a new string, which it would have to hash."""

    cdef dict roles
    cdef uint64_t keys[256]
    cdef int values[256]

    cdef inline int of(self, str tag) except -1:
        cdef Py_ssize_t size = len(tag), at
        if size > 7 or PyUnicode_KIND(tag) != 1:
            return self.roles.get(tag, 0)
        cdef const unsigned char *name = <const unsigned char *>PyUnicode_DATA(tag)
        cdef uint64_t key = 1
        for at in range(size):
            key = key << 8 | name[at]
        at = (key * 0x9E3779B97F4A7C15ULL) >> 56
        if self.keys[at] != key:
            self.values[at] = self.roles.get(tag, 0)
            self.keys[at] = key
        return self.values[at]


cdef Roles last_roles = Roles()


@cython.final
cdef class Text:
    """A string being built, at four bytes a character."""

    cdef unsigned int *characters
    cdef Py_ssize_t size, room

    def __dealloc__(self):
        PyMem_Free(self.characters)

    cdef int grow(self, Py_ssize_t more) except -1:
        cdef Py_ssize_t room = 2 * (self.size + more) + 256
        cdef void *memory = PyMem_Realloc(self.characters, 4 * room)
        if memory == NULL:
            raise MemoryError
        self.characters, self.room = <unsigned int *>memory, room
        return 0

    cdef inline int add(self, str text) except -1:
        cdef Py_ssize_t size = len(text)
        cdef int kind = PyUnicode_KIND(text)
        if self.size + size >= self.room:
            self.grow(size)
        if kind == 1:
            widen(<const unsigned char *>PyUnicode_DATA(text), self.characters + self.size, size)
        elif kind == 2:
            widen(<const unsigned short *>PyUnicode_DATA(text), self.characters + self.size, size)
        else:
            widen(<const unsigned int *>PyUnicode_DATA(text), self.characters + self.size, size)
        self.size += size
        return 0

    cdef inline int end_line(self) except -1:
        if self.size >= self.room:
            self.grow(1)
        self.characters[self.size] = 10
        self.size += 1
        return 0


cdef inline void widen(const unit *source, unsigned int *target, Py_ssize_t size) noexcept:
    cdef Py_ssize_t at
    for at in range(size):
        target[at] = source[at]


def read_tokens(page, tokens, dict roles not None):
    global last_roles
    if last_roles.roles is not roles:
        last_roles = Roles()
        last_roles.roles = roles
    cdef Roles known = last_roles
    cdef Text out = Text.__new__(Text)
    cdef list labels = page.labels
    cdef bint shown = page.shown
    cdef Py_ssize_t count = 0, foreign_depth = page.foreign_depth
    cdef int role = 0
    cdef Script script
    cdef list strings = []
    # Most scripts, and all styles, give no text. The page hears of one only if it has data, or the tokens run out in it.
    code, source = None, ""
    for token in tokens:
        if type(token) is not TOKEN:
            raise TypeError("not a token")
        count += 1
        kind = TYPE.get(token, TYPE.closure)
        if kind is TEXT:
            if code is None:
                out.add(DATA.get(token, DATA.closure) if shown else page.enclosed_text(token))
            elif role & IS_SCRIPT:
                source += DATA.get(token, DATA.closure)
            continue
        tag = TAG.get(token, TAG.closure)
        if tag is None:
            continue
        if code is not None:
            if source:
                script = Script(BEFORE_OPERAND, 0, 0)
                scan(source, &script, SHORTEST_PROSE, False, strings)
                if strings:
                    page.read_script_data(strings)
                    strings = []
            code, source = None, ""
            continue
        role = known.of(tag)
        if kind is START_TAG:
            if shown:
                label = attr(token, ARIA_LABEL)
                if label:
                    labels.append(label)
                if role & HAS_ALT:
                    label = attr(token, ALT)
                    if label:
                        labels.append(label)
            if role & IS_CODE and shown and not foreign_depth and not may_hold(attr(token, TYPE_), "json"):
                code = token
            elif role & IS_META and not may_hold(attr(token, NAME) or attr(token, PROPERTY), "description"):
                pass
            elif role & OPENS:
                page.foreign_depth = foreign_depth
                page.open(tag, token)
                shown = page.shown
            elif role & IS_FOREIGN:
                foreign_depth += not token.self_closing
        elif role & IS_FOREIGN:
            foreign_depth = max(0, foreign_depth - 1)
        elif role & SHUTS:
            out.add(page.shut(tag))
            shown = page.shown
        if role & BREAKS:
            out.end_line()
            if labels:
                for label in labels:
                    out.add(label)
                    out.end_line()
                del labels[:]
    page.foreign_depth = foreign_depth
    if code is not None:
        page.open(code.tag, code)
        if source:
            out.add(page.raw_text(source))
    return PyUnicode_FromKindAndData(4, out.characters, out.size) if out.size else "", count


def split_runs(bytes data not None, fold):
    cdef const unsigned char *source = data
    cdef Py_ssize_t size = len(data), at, length = 0
    cdef unsigned char byte, seen = 0
    cdef list words = []
    cdef char *run = <char *>PyMem_Malloc(size + 1)
    if run == NULL:
        raise MemoryError
    try:
        for at in range(size + 1):
            byte = source[at] if at < size else 32
            if byte > 127:
                run[length] = byte
                length += 1
                seen = 1
            elif 97 <= (byte | 32) <= 122:
                run[length] = byte | 32
                length += 1
            elif length and byte:
                if seen:
                    words.extend(fold(PyBytes_FromStringAndSize(run, length)))
                else:
                    word = PyUnicode_New(length, 127)
                    memcpy(PyUnicode_DATA(word), run, length)
                    words.append(word)
                length = seen = 0
    finally:
        PyMem_Free(run)
    return words


def split_strings(str text not None, Py_ssize_t shortest):
    cdef int kind = PyUnicode_KIND(text)
    if kind == 1:
        return strings_of(text, <const unsigned char *>PyUnicode_DATA(text), shortest)
    if kind == 2:
        return strings_of(text, <const unsigned short *>PyUnicode_DATA(text), shortest)
    return strings_of(text, <const unsigned int *>PyUnicode_DATA(text), shortest)


cdef tuple strings_of(str text, const unit *data, Py_ssize_t shortest):
    cdef Py_ssize_t size = len(text), at = 0, start = 0, parts = 0
    cdef list candidates = []
    while at < size:
        at = past_plain(data, at, size, c'"', c'"')
        if at == size:
            break
        if data[at] == c'"':
            if at - start >= shortest and is_promising(data + start, at - start):
                candidates.append(text[start:at])
            parts += 1
            start = at + 1
        elif data[at] == c'\\':
            at += 1
        at += 1
    return candidates, parts, start


def scan_script(str text not None, tuple state not None, Py_ssize_t shortest, bint until_code):
    cdef Script script = Script(place=state[0], brackets=state[1], seen=state[2])
    cdef list strings = []
    cdef Py_ssize_t unfinished = scan(text, &script, shortest, until_code, strings)
    return strings, (script.place, script.brackets, script.seen), unfinished


cdef Py_ssize_t scan(str text, Script *script, Py_ssize_t shortest, bint until_code, list strings) except -1:
    cdef int kind = PyUnicode_KIND(text)
    if kind == 1:
        return scan_units(text, <const unsigned char *>PyUnicode_DATA(text), script, shortest, until_code, strings)
    if kind == 2:
        return scan_units(text, <const unsigned short *>PyUnicode_DATA(text), script, shortest, until_code, strings)
    return scan_units(text, <const unsigned int *>PyUnicode_DATA(text), script, shortest, until_code, strings)


cdef bint IN_NAME[128]
cdef bint IS_CODE_MARK[128]
for _code in range(128):
    IS_CODE_MARK[_code] = chr(_code) in "{}=_|;\\"
    IN_NAME[_code] = chr(_code).isalnum() or chr(_code) in "_$"


cdef Py_ssize_t scan_units(
    str text, const unit *data, Script *state, Py_ssize_t shortest, bint until_code, list strings
) except -1:
    cdef Py_ssize_t size = len(text), at = 0, start
    cdef unsigned int mark
    cdef Script script = state[0]  # A copy can stay in registers.
    while at < size and not (until_code and script.seen & SAW_CODE):
        start, mark = at, data[at]
        at += 1
        if mark <= 32:
            continue
        if mark > 127 or IN_NAME[mark]:
            while at < size and (data[at] > 127 or IN_NAME[data[at]]):
                at += 1
            if at == size:
                break
            if at - start == 6 and is_return(data + start):
                script.place = BEFORE_OPERAND
            else:
                script.place = AFTER_KEY if script.place == AT_KEY else AFTER_OPERAND
        elif mark == c'"' or mark == c"'" or mark == c'`':
            at = string_end(data, at, size, mark)
            if at >= size:
                break
            start += 1
            if at - start >= shortest and (script.place == AT_VALUE or holds_json(data + start, at - start)):
                if is_promising(data + start, at - start):
                    strings.append(text[start:at])
            script.place = AFTER_KEY if script.place == AT_KEY else AFTER_OPERAND
            at += 1
        elif mark != c'/':
            after_mark(&script, mark)
        elif at == size:
            break
        elif data[at] != c'/' and data[at] != c'*' and script.place in (AFTER_OPERAND, AFTER_PARENTHESIS, AFTER_KEY):
            script.place = BEFORE_OPERAND
        else:
            mark = data[at]
            at = comment_end(data, at, size) if mark == c'/' or mark == c'*' else regex_end(data, at, size)
            if at >= size:
                break
            if mark != c'/' and mark != c'*':
                script.place = AFTER_OPERAND
            at += 1
    else:
        start = size
    state[0] = script
    return start


cdef inline void after_mark(Script *script, unsigned int mark) noexcept:
    cdef int place = BEFORE_OPERAND
    if (mark == c'{' and script.place == AFTER_PARENTHESIS) or (mark == c'>' and script.place == AFTER_EQUALS):
        script.seen |= SAW_CODE
    if mark == c'(' or mark == c'[' or mark == c'{' or mark == c',':
        if mark != c',':
            script.brackets = script.brackets << 2 | (1 if mark == c'(' else 2 if mark == c'[' else 3)
        place = AT_KEY if script.brackets & 3 == 3 else AT_VALUE if script.brackets & 3 == 2 else BEFORE_OPERAND
    elif mark == c')' or mark == c']' or mark == c'}':
        script.brackets >>= 2
        place = AFTER_PARENTHESIS if mark == c')' else AFTER_OPERAND if mark == c']' else BEFORE_OPERAND
    elif mark == c':' and script.place == AFTER_KEY:
        place = AT_VALUE
    elif mark == c'=':
        place = AFTER_EQUALS
    if (mark == c')' or mark == c';') and not script.brackets:
        script.seen |= SAW_STATEMENT
    script.place = place


cdef inline bint is_return(const unit *name) noexcept:
    return name[0] == name[4] == c'r' and name[1] == c'e' and name[2] == c't' and name[3] == c'u' and name[5] == c'n'


# Each of these three gives the place of its token's last character, or at least `size` if the text ends first.
cdef inline Py_ssize_t string_end(const unit *data, Py_ssize_t at, Py_ssize_t size, unsigned int quote) noexcept:
    cdef unsigned int line_end = quote if quote == c'`' else c'\n'
    while at < size:
        at = past_plain(data, at, size, quote, line_end)
        if at == size or data[at] != c'\\':
            break
        at += 2
    return at


cdef inline Py_ssize_t past_plain(
    const unit *data, Py_ssize_t at, Py_ssize_t size, unsigned int one, unsigned int other
) noexcept:
    """The place of the next backslash, `one` or `other`, or else `size`. It looks at eight bytes at a time."""
    cdef int bits = 8 * sizeof(unit)
    cdef uint64_t ones = 0xFFFFFFFFFFFFFFFFULL // ((<uint64_t>1 << bits) - 1), eight, a, b, c, found
    while at + 64 // bits <= size:
        memcpy(&eight, data + at, 8)
        a, b, c = eight ^ ones * one, eight ^ ones * other, eight ^ ones * c'\\'
        # Subtracting borrows only from a character that has become zero.
        found = ((a - ones) & ~a | (b - ones) & ~b | (c - ones) & ~c) & ones << (bits - 1)
        if found:
            return at + lowest_bit(found) // bits
        at += 64 // bits
    while at < size and data[at] != one and data[at] != other and data[at] != c'\\':
        at += 1
    return at


cdef Py_ssize_t comment_end(const unit *data, Py_ssize_t at, Py_ssize_t size) noexcept:
    if data[at] == c'/':
        while at < size and data[at] != c'\n':
            at += 1
        return at
    at += 2
    while at < size and not (data[at] == c'/' and data[at - 1] == c'*'):
        at += 1
    return at


cdef Py_ssize_t regex_end(const unit *data, Py_ssize_t at, Py_ssize_t size) noexcept:
    cdef bint in_class = False
    while at < size and data[at] != c'\n' and (in_class or data[at] != c'/'):
        if data[at] == c'\\':
            at += 1
        elif data[at] == c'[' or data[at] == c']':
            in_class = data[at] == c'['
        at += 1
    return at


cdef bint holds_json(const unit *data, Py_ssize_t size) noexcept:
    cdef Py_ssize_t at = 0
    while at < size and data[at] <= 32:
        at += 1
    if at + 3 < size and data[at] == c'\\':
        return data[at + 1] == c'x' and data[at + 2] in (c'5', c'7') and data[at + 3] in (c'b', c'B')
    if at == size or data[at] not in (c'[', c'{'):
        return False
    at += 1
    while at < size and data[at] <= 32:
        at += 1
    return at < size and (data[at] in (c'"', c'\\', c'[', c'{') or c'0' <= data[at] <= c'9')


cdef bint is_promising(const unit *data, Py_ssize_t size) noexcept:
    cdef Py_ssize_t at = 0
    cdef int gaps = 0
    cdef unsigned int character, following
    while at < size and gaps < 2:
        character = data[at]
        if character > 0x3040:
            return True
        if character == 32 or character == 0xA0:
            gaps += at > 0 and data[at - 1] > 32
        elif character == c'\\' and at + 1 < size:
            following = data[at + 1]
            if following == c'\\':
                at += 1
            elif following == c'n' or following == c't':
                gaps += at > 0 and data[at - 1] > 32
            elif following == c'u' and at + 2 < size and c'3' <= data[at + 2] <= c'9':
                return True
            elif following == c'u' and at + 5 < size and data[at + 2] == data[at + 3] == data[at + 5] == c'0':
                if data[at + 4] == c'2' or data[at + 4] == c'a' or data[at + 4] == c'A':
                    gaps += at > 0 and data[at - 1] > 32
        at += 1
    return gaps == 2


def is_prose(str string not None):
    cdef Py_ssize_t size = 0, code_marks = 0, unspaced = 0, at
    cdef bint has_phrase = False
    cdef unsigned int code
    cdef Py_UCS4 character
    for character in string:
        code = character
        if code < 0x80:
            size, unspaced = size + 1, 0
            code_marks += IS_CODE_MARK[code]
            continue
        # Its length in UTF-8, where a lone surrogate becomes "?".
        size += 1 if 0xD800 <= code < 0xE000 else 2 if code < 0x800 else 3 if code < 0x10000 else 4
        unspaced = unspaced + 1 if 0x3041 <= code <= 0x9FFF else 0
        has_phrase |= unspaced >= 6
    if code_marks > 1 + 0.03 * size:
        return False
    if has_phrase:
        return True
    for at in range(len(string)):
        if is_letter(string[at]) and goes_on_as_a_phrase(string, at + 1):
            return True
    return False


cdef inline bint is_letter(Py_UCS4 character) noexcept:
    if <unsigned int>character < 128:
        return 97 <= (<unsigned int>character | 32) <= 122
    return character.isalnum() and not character.isdecimal()


cdef bint goes_on_as_a_phrase(str string, Py_ssize_t at) noexcept:
    """Whether a gap, a word, a gap and a letter follow. A gap may start with a mark of punctuation."""
    cdef Py_ssize_t size = len(string), start
    cdef int _
    for _ in range(2):
        at += at < size and string[at] in ",.:;!?"
        start = at
        while at < size and string[at].isspace():
            at += 1
        if at == start or at == size or not is_letter(string[at]):
            return False
        while at < size and is_letter(string[at]):
            at += 1
    return True
