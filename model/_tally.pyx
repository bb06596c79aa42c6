# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""`tally.py`, compiled. That file says what it does; this one must give the same results, and makes no object a word."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp

from model import tally as reference

cdef const double[::1] PHRASE_FADE = reference.PHRASE_FADE
cdef const double[::1] PASSAGE_FADE = reference.PASSAGE_FADE
cdef Py_ssize_t FAR = reference.FAR

# What each byte becomes inside a word, or 0 for one that ends it.
cdef unsigned char LOWER[256]
for _byte in range(256):
    LOWER[_byte] = _byte if _byte > 127 else _byte | 32 if chr(_byte).isalpha() else 0

cdef struct Word:
    uint32_t hash, length, start
    int term  # the term that is this word alone, or -1
    bint starts_pair, ends_pair

cdef struct Pair:
    uint64_t key  # 0 in an empty slot
    int term

cdef struct Attribute:
    double phrase, passage, page
    int model

cdef struct Seen:
    double repeats, count
    Py_ssize_t last
    int first_term

cdef struct State:
    Py_ssize_t last
    double phrase, passage, best_phrase, best_passage, page


cdef void *zeros(Py_ssize_t count, size_t size) except NULL:
    cdef void *memory = PyMem_Calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline uint32_t mix(uint32_t hash, unsigned char byte) noexcept:
    return (hash ^ byte) * 16777619U


cdef uint32_t hash_of(bytes word):
    cdef uint32_t hash = 0
    cdef unsigned char byte
    for byte in word:
        hash = mix(hash, byte)
    return hash


cdef class Index:
    """Open-addressed tables, at most a quarter full, so that a search always ends."""

    cdef Word *words
    cdef Pair *pairs
    cdef Attribute *attributes
    cdef int *starts
    cdef int *members
    cdef uint32_t word_mask, pair_mask
    cdef bytes spellings
    cdef Py_ssize_t attribute_count, model_count
    cdef readonly list terms

    def __cinit__(self, models):
        plain = reference.Index(models)
        cdef Word *word
        cdef Py_ssize_t first, second, at = 0
        spelled = [text.encode() for text in plain.words if text]
        self.terms, self.spellings = plain.terms, b"".join(spelled)
        self.attribute_count, self.model_count = len(plain.weights), plain.model_count
        self.word_mask = (4 << len(spelled).bit_length()) - 1
        self.pair_mask = (4 << sum([" " in term for term in plain.terms]).bit_length()) - 1
        self.words = <Word *>zeros(self.word_mask + 1, sizeof(Word))
        self.pairs = <Pair *>zeros(self.pair_mask + 1, sizeof(Pair))
        self.attributes = <Attribute *>zeros(self.attribute_count, sizeof(Attribute))
        self.starts = <int *>zeros(len(plain.terms) + 1, sizeof(int))
        self.members = <int *>zeros(sum(map(len, plain.attributes_of)), sizeof(int))

        for text in spelled:
            self.words[self.slot_of(text)] = Word(hash_of(text), len(text), at, -1, False, False)
            at += len(text)
        for number, (phrase, passage, page) in enumerate(plain.weights):
            self.attributes[number] = Attribute(phrase, passage, page, plain.model_of[number])
        at = 0
        for number, term in enumerate(plain.terms):
            for attribute in plain.attributes_of[number]:
                self.members[at] = attribute
                at += 1
            self.starts[number + 1] = at
            one, space, other = term.encode().partition(b" ")
            first = self.slot_of(one)
            if space:
                second = self.slot_of(other)
                self.words[first].starts_pair = self.words[second].ends_pair = True
                self.pair_at(first, second)[0] = Pair(pair_key(first, second), number)
            else:
                self.words[first].term = number

    def __dealloc__(self):
        PyMem_Free(self.words)
        PyMem_Free(self.pairs)
        PyMem_Free(self.attributes)
        PyMem_Free(self.starts)
        PyMem_Free(self.members)

    cdef Py_ssize_t slot_of(self, bytes word) except -1:
        return self.slot(word, len(word), hash_of(word))

    cdef inline Py_ssize_t slot(self, const char *text, Py_ssize_t length, uint32_t hash) noexcept:
        """Where a word is, or the empty slot where it would be."""
        cdef uint32_t at = (hash ^ (hash >> 15)) & self.word_mask
        cdef const char *spellings = self.spellings
        cdef Word *word = self.words + at
        while word.length:
            if word.hash == hash and word.length == length and memcmp(spellings + word.start, text, length) == 0:
                break
            at = (at + 1) & self.word_mask
            word = self.words + at
        return at

    cdef inline Pair *pair_at(self, Py_ssize_t first, Py_ssize_t second) noexcept:
        cdef uint64_t key = pair_key(first, second)
        cdef uint32_t at = <uint32_t>((key * 0x9E3779B97F4A7C15ULL) >> 32) & self.pair_mask
        while self.pairs[at].key and self.pairs[at].key != key:
            at = (at + 1) & self.pair_mask
        return self.pairs + at


cdef inline uint64_t pair_key(Py_ssize_t first, Py_ssize_t second) noexcept:
    return (<uint64_t>(first + 1) << 32) | <uint64_t>second


cdef class Tally:
    cdef Index index
    cdef Seen *seen
    cdef State *states
    cdef Py_ssize_t previous
    cdef readonly Py_ssize_t words, familiar

    def __cinit__(self, Index index not None):
        self.index, self.previous = index, -1
        self.seen = <Seen *>zeros(index.attribute_count, sizeof(Seen))
        self.states = <State *>zeros(index.model_count, sizeof(State))

    def __dealloc__(self):
        PyMem_Free(self.seen)
        PyMem_Free(self.states)

    def add(self, bytes data not None, fold):
        cdef const unsigned char *source = data
        cdef Py_ssize_t size = len(data), at = 0, length
        cdef unsigned char byte, bits
        cdef uint32_t hash
        cdef char *run = <char *>PyMem_Malloc(size + 1)
        if run == NULL:
            raise MemoryError
        try:
            while at < size:
                if not LOWER[source[at]]:
                    at += 1
                    continue
                length = hash = bits = 0
                while at < size:
                    byte = LOWER[source[at]]
                    if byte:
                        run[length] = byte
                        length += 1
                        bits |= byte
                        hash = mix(hash, byte)
                    elif source[at]:
                        break
                    at += 1
                if bits < 128:
                    self.count(self.index.slot(run, length, hash))
                else:
                    for word in fold(PyBytes_FromStringAndSize(run, length)):
                        self.count(self.index.slot_of(word.encode()))
        finally:
            PyMem_Free(run)

    def sums(self, Py_ssize_t model):
        if not 0 <= model < self.index.model_count:
            raise IndexError(model)
        return self.states[model].best_phrase, self.states[model].best_passage, self.states[model].page

    def found(self, Py_ssize_t first, Py_ssize_t end):
        cdef Py_ssize_t at
        cdef list result = []
        for at in range(max(first, 0), min(end, self.index.attribute_count)):
            if self.seen[at].count:
                result.append((at, self.seen[at].first_term, self.seen[at].count))
        return result

    cdef inline void count(self, Py_ssize_t slot) noexcept:
        cdef Word *word = self.index.words + slot
        cdef Pair *pair
        if word.length:
            self.familiar += 1
            if word.term >= 0:
                self.hit(word.term)
            if word.ends_pair and self.previous >= 0:
                pair = self.index.pair_at(self.previous, slot)
                if pair.key:
                    self.hit(pair.term)
        self.previous = slot if word.starts_pair else -1
        self.words += 1

    cdef void hit(self, int term) noexcept:
        cdef Attribute *weights
        cdef Seen *seen
        cdef State *state
        cdef Py_ssize_t gap
        cdef double amount
        cdef int member
        for member in range(self.index.starts[term], self.index.starts[term + 1]):
            weights = self.index.attributes + self.index.members[member]
            seen = self.seen + self.index.members[member]
            if not seen.count:
                seen.first_term = term
            seen.repeats = seen.repeats * PASSAGE_FADE[min(self.words - seen.last, FAR)] + 1
            seen.last = self.words
            amount = 1 / seen.repeats
            seen.count += amount

            state = self.states + weights.model
            gap = min(self.words - state.last, FAR)
            state.last = self.words
            state.phrase = max(0.0, state.phrase * PHRASE_FADE[gap] + weights.phrase * amount)
            state.passage = max(0.0, state.passage * PASSAGE_FADE[gap] + weights.passage * amount)
            state.best_phrase = max(state.best_phrase, state.phrase)
            state.best_passage = max(state.best_passage, state.passage)
            state.page += weights.page * amount
