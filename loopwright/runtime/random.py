"""Random numbers. A seed gives the same sequence as under gfortran: xoshiro256**, with a stream for each thread."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    F32,
    I32,
    NULL,
    U8,
    U64,
    Pointer,
    Record,
    address_of,
    buffer,
    inline,
    size_of,
    start_of,
    table,
    thread_local,
)
from loopwright.runtime import control, libc, scalars
from loopwright.runtime.descriptors import Descriptor

WORDS = 4
SEED_BYTES = 8 * WORDS
KEYS = table(U64, (0xBD0C5B6E50C2DF49, 0xD46061CD46E1DF38, 0xBB4F4D4ED6103544, 0x114A583D0756AD39))
"""A seed is mixed with these, so that a poor one such as all zeros still gives a good state."""
JUMP = table(U64, (0x180EC6D33CFD0ABA, 0xD5A61266F0C9392C, 0xA9582618E03FC9AA, 0x39ABDC4529B1661C))
REPEATABLE = table(U64, (57911963 * pow(279470273, step, 0xFFFFFFFB) % 0xFFFFFFFB for step in range(1, WORDS + 1)))
LEHMER_MODULUS, LEHMER_MULTIPLIER, LEHMER_RESTART = (1 << 31) - 1, 16807, 123459876


class Generator(Record):
    words: Pointer[U64] = buffer(U64, WORDS)
    is_seeded: bool

    @inline
    def next(self) -> U64:
        words = self.words
        result, shifted = _rotated(words[1] * 5, 7) * 9, words[1] << 17
        words[2] ^= words[0]
        words[3] ^= words[1]
        words[1] ^= words[2]
        words[0] ^= words[3]
        words[2] ^= shifted
        words[3] = _rotated(words[3], 45)
        return result

    @inline
    def next_single(self) -> float:
        return int(self.next() >> 40) * 2.0**-24

    @inline
    def next_double(self) -> float:
        return int(self.next() >> 11) * 2.0**-53

    def jump(self) -> None:
        """Ahead by 2 ** 128 numbers."""
        total = Generator()
        for bit in range(64 * WORDS):
            for index in range(WORDS if JUMP[bit // 64] >> bit % 64 & 1 else 0):
                total.words[index] ^= self.words[index]
            self.next()
        libc.memcpy(self.words, total.words, SEED_BYTES)


own = thread_local(Generator())
unclaimed = Generator()
"""The stream of the next thread that needs one."""
lock = libc.Mutex()
initialisations: int = 0
lehmer_state: int = 1


@inline
def _rotated(word: U64, count: int) -> U64:
    return word << count | word >> (64 - count)


@inline
def _generator() -> Generator:
    if not own.is_seeded:
        _claim_stream()
    return own


def _claim_stream() -> None:
    with lock:
        if not unclaimed.is_seeded:
            libc.getentropy(unclaimed.words, SEED_BYTES)
            unclaimed.words[0] ^= KEYS[0]
            unclaimed.is_seeded = True
        address_of(own)[0] = unclaimed
        unclaimed.jump()


def _restart(words: Pointer[U64]) -> None:
    """From this state; if it is null, from the system's entropy."""
    with lock:
        unclaimed.is_seeded = bool(words)
        if words:
            libc.memcpy(unclaimed.words, words, SEED_BYTES)
    _claim_stream()


def random_number_intrinsic(harvest: bytes) -> None:
    if len(harvest) == size_of(float):
        start_of(harvest).cast(float)[0] = _generator().next_double()
    else:
        start_of(harvest).cast(F32)[0] = _generator().next_single()


def random_array_intrinsic(harvest: Descriptor) -> None:
    # A local copy stays in registers.
    generator = Generator()
    address_of(generator)[0] = _generator()
    count, first, is_double = harvest.count(), 0, harvest.element_size == size_of(float)
    length, stride = harvest.run()
    while first < count:
        start = harvest.address + harvest.offset_of(first)
        for index in range(length if is_double else 0):
            (start + index * stride).cast(float)[0] = generator.next_double()
        for index in range(0 if is_double else length):
            (start + index * stride).cast(F32)[0] = generator.next_single()
        first += length
    address_of(own)[0] = generator


def random_seed_intrinsic(size: bytes, put: Descriptor | None, get: Descriptor | None, where: bytes) -> None:
    given = put if put is not None and put.address else get
    if given is None or not given.address:
        scalars.set_integer(size, SEED_BYTES // max(len(size), size_of(I32)))
        if not start_of(size):
            _restart(NULL)
        return
    count, seed = SEED_BYTES // given.element_size, buffer(U64, WORDS)
    if given.count() < count:
        control.error(where, b"the array of a seed is too small")
        return
    for index in range(WORDS):
        seed[index] = _generator().words[index] ^ KEYS[index]
    for index in range(count):
        part = (seed.cast(U8) + index * given.element_size).view(given.element_size)
        element = given.element(count - 1 - index if count > WORDS else index)
        scalars.set_text(part if given is put else element, element if given is put else part)
    if given is put:
        for index in range(WORDS):
            seed[index] ^= KEYS[index]
        _restart(seed)


def random_init_intrinsic(is_repeatable: bytes, is_image_distinct: bytes) -> None:
    """Seeds that are not distinct are the same on all images, also those that differ from run to run."""
    global initialisations
    initialisations += 1
    salt = U64(0) if scalars.integer_in(is_repeatable) else U64(control.run_seed) + initialisations
    if salt and not control.image:
        _restart(NULL)
        return
    words, image = buffer(U64, WORDS), max(control.image - 1, 0) if scalars.integer_in(is_image_distinct) else 0
    for index in range(WORDS):
        words[index] = REPEATABLE[index] ^ KEYS[index] * image ^ JUMP[index] * salt
    _restart(words)


def srand_intrinsic(seed: bytes) -> None:
    global lehmer_state
    lehmer_state = scalars.integer_in(seed) or LEHMER_RESTART


def irand_intrinsic(flag: bytes) -> int:
    global lehmer_state
    with lock:
        if seed := scalars.integer_or(flag, 0):
            lehmer_state = LEHMER_RESTART if seed == 1 else seed
        lehmer_state = U64(lehmer_state) * LEHMER_MULTIPLIER % LEHMER_MODULUS
        return lehmer_state


def rand_intrinsic(flag: bytes) -> float:
    return (irand_intrinsic(flag) - 1 & -512) * 2.0**-31
