# cython: language_level=3, boundscheck=False, wraparound=False
"""The loops of `loops.py`, compiled. That file says what they do; this one must give the same results."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_GetItem
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from libc.string cimport memcpy

from types import GetSetDescriptorType

from turbohtml import Token, TokenType

cdef extern from "Python.h":
    object PyUnicode_New(Py_ssize_t size, Py_UCS4 largest)
    void *PyUnicode_DATA(object text)
    int PyUnicode_KIND(object text)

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

cdef object TEXT = TokenType.TEXT
cdef object START_TAG = TokenType.START_TAG
cdef object TOKEN = Token
cdef object attr = Token.attr


cdef PyGetSetDef *getter(descriptor) except NULL:
    """The C function behind a property. Calling it directly saves a look-up for each token."""
    if type(descriptor) is not GetSetDescriptorType:
        raise ImportError("this release of turbohtml has another kind of Token")
    return (<PyGetSetDescrObject *>descriptor).d_getset


cdef PyGetSetDef *TAG = getter(Token.tag)
cdef PyGetSetDef *TYPE = getter(Token.type)
cdef PyGetSetDef *DATA = getter(Token.data)


cdef inline bint may_hold(value, str ending):
    return value is not None and ending in (<str?>value).lower()


def read_tokens(page, tokens, dict roles not None):
    cdef list out = []
    cdef list labels = page.labels
    cdef bint shown = page.shown
    cdef Py_ssize_t count = 0, foreign_depth = page.foreign_depth
    cdef int role
    cdef PyObject *found
    # A script or a style gives no text, so the page hears of one only if the tokens run out inside it.
    code = None
    for token in tokens:
        if type(token) is not TOKEN:
            raise TypeError("not a token")
        count += 1
        kind = TYPE.get(token, TYPE.closure)
        if kind is TEXT:
            if code is None:
                out.append(DATA.get(token, DATA.closure) if shown else page.enclosed_text(token))
            continue
        tag = TAG.get(token, TAG.closure)
        if tag is None:
            continue
        if code is not None:
            code = None
            continue
        found = PyDict_GetItem(roles, tag)
        role = <int><object>found if found else 0
        if kind is START_TAG:
            if shown:
                label = attr(token, "aria-label")
                if label:
                    labels.append(label)
                if role & HAS_ALT:
                    label = attr(token, "alt")
                    if label:
                        labels.append(label)
            if role & IS_CODE and shown and not foreign_depth and not may_hold(attr(token, "type"), "json"):
                code = token
            elif role & IS_META and not may_hold(attr(token, "name") or attr(token, "property"), "description"):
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
            out.append(page.shut(tag))
            shown = page.shown
        if role & BREAKS:
            if labels:
                out.append("\n")
                for label in labels:
                    out.append(label)
                    out.append("\n")
                del labels[:]
            else:
                out.append("\n")
    page.foreign_depth = foreign_depth
    if code is not None:
        page.open(code.tag, code)
    return "".join(out), count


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


ctypedef fused unit:
    unsigned char
    unsigned short
    unsigned int


cdef tuple strings_of(str text, const unit *data, Py_ssize_t shortest):
    cdef Py_ssize_t size = len(text), at = 0, start = 0, parts = 0
    cdef list candidates = []
    while at < size:
        if data[at] == c'"':
            if at - start >= shortest and is_promising(data + start, at - start):
                candidates.append(text[start:at])
            parts += 1
            start = at + 1
        elif data[at] == c'\\':
            at += 1
        at += 1
    return candidates, parts, start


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
