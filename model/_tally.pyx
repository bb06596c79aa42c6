# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""`tally.py`, compiled. It must give the same results as that file, and creates no Python object for each word."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc, PyMem_Realloc
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

import sys

from model import tally as reference

cdef extern from *:
    int lowest_bit "__builtin_ctzll" (uint64_t bits) noexcept
    void prefetch "__builtin_prefetch" (const void *address) noexcept

if sys.byteorder != "little":
    raise ImportError("these loops read eight bytes at once, lowest first")

cdef const double[::1] PHRASE_FADE = reference.PHRASE_FADE
cdef const double[::1] PASSAGE_FADE = reference.PASSAGE_FADE
cdef Py_ssize_t FAR = reference.FAR

cdef enum:
    HEAD = 16  # A word is compared as two numbers up to this length, and byte by byte past it.
    BLOCK = 64  # The text is looked at in blocks, with a bit for each byte.
    BATCH = 64  # The tables outgrow a core's cache, so this many words are looked up together, and their misses overlap.

cdef uint64_t TOP_BITS = 0x8080808080808080ULL
# For a word of each length, which bits of its first and second eight bytes are its own.
cdef uint64_t FIRST[HEAD + 1]
cdef uint64_t SECOND[HEAD + 1]
for _length in range(HEAD + 1):
    SECOND[_length], FIRST[_length] = divmod(int.from_bytes(b"\xff" * _length, "little"), 2 ** 64)

cdef struct Word:
    uint64_t first, second
    uint32_t length, start
    int term  # the term that is this word alone, or -1
    unsigned char starts_pair, ends_pair

cdef struct Pair:
    uint64_t key  # 0 in an empty slot
    int term

# A word of the page, on its way through the tables.
cdef struct Lookup:
    Word key
    uint32_t at, number

# An attribute, repeated under each of its terms, so that all that a word needs lies together in memory.
cdef struct Member:
    double phrase, passage, page
    int model, attribute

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


cdef inline uint64_t load(const unsigned char *at) noexcept:
    cdef uint64_t eight
    memcpy(&eight, at, 8)
    return eight


cdef inline Word key_of(const unsigned char *text, Py_ssize_t length) noexcept:
    """`HEAD` bytes must be readable at `text`, however short the word."""
    cdef Py_ssize_t head = min(length, HEAD)
    return Word(load(text) & FIRST[head], load(text + 8) & SECOND[head], length, 0, -1, False, False)


cdef Word key_of_bytes(bytes word) noexcept:
    cdef unsigned char head[HEAD]
    memset(head, 0, HEAD)
    memcpy(head, <const char *>word, min(len(word), HEAD))
    return key_of(head, len(word))


cdef inline bint is_ascii(const Word *key, const unsigned char *text) noexcept:
    cdef uint64_t bits = key.first | key.second
    cdef Py_ssize_t at
    for at in range(HEAD, key.length):
        bits |= text[at]
    return not bits & TOP_BITS


cdef void lower(const unsigned char *source, unsigned char *letters, Py_ssize_t size) noexcept:
    """Lower ASCII letters, keep the bytes of other characters, and make the rest 0. The compiler vectorises this."""
    cdef Py_ssize_t at
    cdef unsigned char byte, small
    for at in range(size):
        byte = source[at]
        small = byte | 32
        letters[at] = byte if byte > 127 else small if <unsigned char>(small - 97) < 26 else 0


cdef inline uint64_t letter_bits(const unsigned char *block) noexcept:
    """Every byte that `lower` keeps has one of its two top bits set. The product gathers eight of them."""
    cdef uint64_t bits = 0, eight
    cdef int at
    for at in range(0, BLOCK, 8):
        eight = load(block + at)
        bits |= ((((eight | eight << 1) & TOP_BITS) * 0x0002040810204081ULL) >> 56) << at
    return bits


@cython.final
cdef class Index:
    """Open-addressed tables, at most a quarter full, so that a search always ends."""

    cdef uint32_t *slots  # Each has a word's number, or 0. Kept apart from the words, they fit a core's cache.
    cdef Word *words  # The first stands for any word that is not known.
    cdef Pair *pairs
    cdef int *starts
    cdef Member *members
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
        self.slots = <uint32_t *>zeros(self.word_mask + 1, sizeof(uint32_t))
        self.words = <Word *>zeros(len(spelled) + 1, sizeof(Word))
        self.pairs = <Pair *>zeros(self.pair_mask + 1, sizeof(Pair))
        self.starts = <int *>zeros(len(plain.terms) + 1, sizeof(int))
        self.members = <Member *>zeros(sum(map(len, plain.attributes_of)), sizeof(Member))

        self.words[0].term = -1
        for number, text in enumerate(spelled, 1):
            word = self.words + <Py_ssize_t>number
            word[0] = key_of_bytes(text)
            word.start = at
            self.slot(word, text)[0] = number
            at += len(text)
        at = 0
        for number, term in enumerate(plain.terms):
            for attribute in plain.attributes_of[number]:
                phrase, passage, page = plain.weights[attribute]
                self.members[at] = Member(phrase, passage, page, plain.model_of[attribute], attribute)
                at += 1
            self.starts[number + 1] = at
            one, space, other = term.encode().partition(b" ")
            first = self.number_of(one)
            if space:
                second = self.number_of(other)
                self.words[first].starts_pair = self.words[second].ends_pair = True
                self.pair_at(first, second)[0] = Pair(pair_key(first, second), number)
            else:
                self.words[first].term = number

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.words)
        PyMem_Free(self.pairs)
        PyMem_Free(self.starts)
        PyMem_Free(self.members)

    cdef Py_ssize_t number_of(self, bytes word) except -1:
        cdef Word key = key_of_bytes(word)
        return self.slot(&key, word)[0]

    cdef inline uint32_t first_slot(self, const Word *key) noexcept:
        cdef uint64_t mixed = key.first * 0x9E3779B97F4A7C15ULL + key.second * 0xC2B2AE3D27D4EB4FULL
        return <uint32_t>(((mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL) >> 32) & self.word_mask

    cdef inline uint32_t *slot(self, const Word *key, const unsigned char *text) noexcept:
        """Where a word is, or the empty slot where it would be."""
        return self.slot_from(self.first_slot(key), key, text)

    cdef inline uint32_t *slot_from(self, uint32_t at, const Word *key, const unsigned char *text) noexcept:
        cdef Word *word
        while self.slots[at]:
            word = self.words + self.slots[at]
            if (word.first ^ key.first) | (word.second ^ key.second) | (word.length ^ key.length) == 0 and (
                key.length <= HEAD or memcmp(<const char *>self.spellings + word.start, text, key.length) == 0
            ):
                break
            at = (at + 1) & self.word_mask
        return self.slots + at

    cdef inline Pair *pair_at(self, Py_ssize_t first, Py_ssize_t second) noexcept:
        cdef uint64_t key = pair_key(first, second)
        cdef uint32_t at = <uint32_t>((key * 0x9E3779B97F4A7C15ULL) >> 32) & self.pair_mask
        while self.pairs[at].key and self.pairs[at].key != key:
            at = (at + 1) & self.pair_mask
        return self.pairs + at


cdef inline double at_least_zero(double value) noexcept:
    """Exact, and without the branch that `max` gets, which no processor can predict here."""
    return (value + fabs(value)) * 0.5


cdef inline uint64_t pair_key(Py_ssize_t first, Py_ssize_t second) noexcept:
    return (<uint64_t>(first + 1) << 32) | <uint64_t>second


@cython.final
cdef class Tally:
    cdef Index index
    # A page has few of the attributes. Only those have an entry in `seen`.
    cdef uint32_t *places  # For each attribute, where it is in `seen`, or 0.
    cdef Seen *seen
    cdef uint32_t seen_count
    cdef State *states
    cdef Py_ssize_t previous
    cdef readonly Py_ssize_t words

    def __cinit__(self, Index index not None):
        self.index, self.previous = index, -1
        self.places = <uint32_t *>zeros(index.attribute_count, sizeof(uint32_t))
        self.make_room(0)
        self.states = <State *>zeros(index.model_count, sizeof(State))

    def __dealloc__(self):
        PyMem_Free(self.places)
        PyMem_Free(self.seen)
        PyMem_Free(self.states)

    def add(self, bytes data not None, fold):
        if memchr(<const char *>data, 0, len(data)):
            data = data.replace(b"\0", b"")
        cdef Py_ssize_t size = len(data), block, edge, start = -1
        cdef uint64_t bits, edges, carry = 0
        cdef Lookup batch[BATCH]
        cdef Lookup *lookup
        cdef int waiting = 0
        if size >> 31:
            raise ValueError("too long a piece of text")
        cdef unsigned char *letters = <unsigned char *>PyMem_Malloc(size + BLOCK)
        if letters == NULL:
            raise MemoryError
        try:
            self.make_room(self.index.attribute_count)
            lower(data, letters, size)
            memset(letters + size, 0, BLOCK)
            for block in range(0, size + 1, BLOCK):
                bits = letter_bits(letters + block)
                edges, carry = bits ^ (bits << 1 | carry), bits >> 63
                while edges:
                    edge = block + lowest_bit(edges)
                    edges &= edges - 1
                    if start < 0:
                        start = edge
                        continue
                    lookup = batch + waiting
                    lookup.key = key_of(letters + start, edge - start)
                    if is_ascii(&lookup.key, letters + start):
                        lookup.key.start, lookup.at = start, self.index.first_slot(&lookup.key)
                        prefetch(self.index.slots + lookup.at)
                        waiting = self.count_if_full(batch, waiting + 1, letters)
                    else:
                        for word in fold(PyBytes_FromStringAndSize(<char *>letters + start, edge - start)):
                            lookup = batch + waiting
                            lookup.key.length = lookup.at = 0  # It is looked up already.
                            lookup.number = self.index.number_of((<str?>word).encode())
                            waiting = self.count_if_full(batch, waiting + 1, letters)
                    start = -1
            self.count(batch, waiting, letters)
        finally:
            PyMem_Free(letters)
            self.make_room(self.seen_count)  # Hundreds of pages and streams may be waiting for their next piece.

    cdef int make_room(self, Py_ssize_t attributes) except -1:
        cdef Seen *moved = <Seen *>PyMem_Realloc(self.seen, (attributes + 2) * sizeof(Seen))
        if moved == NULL:
            raise MemoryError
        self.seen = moved
        return 0

    def sums(self, Py_ssize_t model):
        if not 0 <= model < self.index.model_count:
            raise IndexError(model)
        return self.states[model].best_phrase, self.states[model].best_passage, self.states[model].page

    def found(self, Py_ssize_t first, Py_ssize_t end):
        cdef Py_ssize_t at
        cdef list result = []
        for at in range(max(first, 0), min(end, self.index.attribute_count)):
            if self.places[at]:
                result.append((at, self.seen[self.places[at]].first_term, self.seen[self.places[at]].count))
        return result

    cdef inline int count_if_full(self, Lookup *batch, int size, const unsigned char *letters) noexcept:
        """Gives the number of words that still wait."""
        if size < BATCH:
            return size
        self.count(batch, size, letters)
        return 0

    cdef void count(self, Lookup *batch, int size, const unsigned char *letters) noexcept:
        """Each pass fetches what the next will need."""
        cdef Word *words = self.index.words
        cdef Word *word
        cdef Lookup *lookup
        cdef Pair *pair
        cdef int terms[2 * BATCH]
        cdef int offsets[2 * BATCH]
        cdef int at, found = 0
        cdef Py_ssize_t first_place = self.words
        for at in range(size):
            prefetch(words + self.index.slots[batch[at].at])
        for at in range(size):
            lookup = batch + at
            if lookup.key.length:
                lookup.number = self.index.slot_from(lookup.at, &lookup.key, letters + lookup.key.start)[0]
        for at in range(size):
            word = words + batch[at].number
            terms[found], offsets[found] = word.term, at
            found += word.term >= 0
            if word.ends_pair & (self.previous >= 0):
                pair = self.index.pair_at(self.previous, batch[at].number)
                terms[found], offsets[found] = pair.term, at
                found += pair.key != 0
            self.previous = <Py_ssize_t>batch[at].number if word.starts_pair else -1
        for at in range(found):
            prefetch(self.index.members + self.index.starts[terms[at]])
        for at in range(found):
            self.words = first_place + offsets[at]
            self.hit(terms[at])
        self.words = first_place + size

    cdef void hit(self, int term) noexcept:
        cdef Member *weights
        cdef uint32_t *place
        cdef Seen *seen
        cdef State *state
        cdef Py_ssize_t gap
        cdef double amount
        cdef int member
        cdef uint32_t is_new
        for member in range(self.index.starts[term], self.index.starts[term + 1]):
            weights = self.index.members + member
            place = self.places + weights.attribute
            # The next free entry is filled in any case, and taken only if the attribute is new: again, no branch.
            self.seen[self.seen_count + 1] = Seen(0, 0, 0, term)
            is_new = place[0] == 0
            self.seen_count += is_new
            place[0] += is_new * self.seen_count
            seen = self.seen + place[0]
            seen.repeats = seen.repeats * PASSAGE_FADE[min(self.words - seen.last, FAR)] + 1
            seen.last = self.words
            amount = 1 / seen.repeats
            seen.count += amount

            state = self.states + weights.model
            gap = min(self.words - state.last, FAR)
            state.last = self.words
            state.phrase = at_least_zero(state.phrase * PHRASE_FADE[gap] + weights.phrase * amount)
            state.passage = at_least_zero(state.passage * PASSAGE_FADE[gap] + weights.passage * amount)
            state.best_phrase = max(state.best_phrase, state.phrase)
            state.best_passage = max(state.best_passage, state.passage)
            state.page += weights.page * amount
