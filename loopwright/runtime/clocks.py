"""The intrinsics that tell the time. `lowering/io/system.py` lists their parameters."""

from __future__ import annotations

from loopwright.frontends.python.native import F32, U8, address_of, buffer, start_of
from loopwright.runtime import libc, scalars
from loopwright.runtime.descriptors import Descriptor

NANOSECONDS = 1_000_000_000
SECONDS_IN_A_DAY = 86_400
TEXT_ROOM = 64


def now(clock: int) -> int:
    time = libc.Timespec()
    libc.clock_gettime(clock, time)
    return time.seconds * NANOSECONDS + time.nanoseconds


def _size(variable: bytes) -> int:
    return len(variable) if start_of(variable) else 8


def system_clock_intrinsic(count: bytes, is_rate_real: int, rate: bytes, largest: bytes) -> None:
    """The smallest kind among the arguments decides: nanoseconds, milliseconds, or no clock."""
    size = min(_size(count), _size(rate), _size(largest))
    ticks = NANOSECONDS if size == 8 else 1000 if size == 4 else 0
    limit = scalars.largest_integer(size)
    scalars.set_integer(count, now(libc.CLOCK_MONOTONIC) // (NANOSECONDS // ticks) & limit if ticks else -limit)
    scalars.set_integer(largest, limit if ticks else 0)
    if is_rate_real:
        scalars.set_real(rate, ticks)
    else:
        scalars.set_integer(rate, ticks)


def cpu_time_intrinsic(time: bytes) -> None:
    second_intrinsic(time)


def second_intrinsic(time: bytes) -> float:
    seconds = now(libc.CLOCK_PROCESS_CPUTIME_ID) / NANOSECONDS
    scalars.set_real(time, seconds)
    return seconds


def etime_intrinsic(values: Descriptor, time: bytes) -> float:
    return _used_since(libc.Usage(), values, time)


usage_at_dtime = libc.Usage()


def dtime_intrinsic(values: Descriptor, time: bytes) -> float:
    return _used_since(usage_at_dtime, values, time)


def _used_since(usage: libc.Usage, values: Descriptor, time: bytes) -> float:
    """Brings the usage up to date."""
    user, system = _seconds_of(usage)
    libc.getrusage(0, usage)
    user, system = _seconds_of(usage)[0] - user, _seconds_of(usage)[1] - system
    for index in range(min(values.count(), 2)):
        scalars.set_real(values.element(index), system if index else user)
    scalars.set_real(time, user + system)
    return user + system


def _seconds_of(usage: libc.Usage) -> tuple[float, float]:
    return usage.user_seconds + usage.user_microseconds / 1e6, usage.system_seconds + usage.system_microseconds / 1e6


def mclock_intrinsic() -> int:
    return now(libc.CLOCK_PROCESS_CPUTIME_ID) // 1000


def mclock8_intrinsic() -> int:
    return mclock_intrinsic()


def time_intrinsic() -> int:
    return now(libc.CLOCK_REALTIME) // NANOSECONDS


def time8_intrinsic() -> int:
    return time_intrinsic()


def sleep_intrinsic(seconds: bytes) -> None:
    libc.sleep(max(scalars.integer_in(seconds), 0))


def _local(time: libc.BrokenTime) -> int:
    """Gives the milliseconds."""
    moment = now(libc.CLOCK_REALTIME)
    seconds = moment // NANOSECONDS
    libc.localtime_r(address_of(seconds), time)
    return moment % NANOSECONDS // 1_000_000


def _show(variable: bytes, template: str, time: libc.BrokenTime) -> None:
    text = buffer(U8, TEXT_ROOM)
    scalars.set_text(variable, text.view(libc.strftime(text, TEXT_ROOM, template, time)))


def _set_values(values: Descriptor | None, first: int, one: int, two: int, three: int) -> None:
    if values is not None and values.address:
        for index in range(first, min(first + 3, values.count())):
            scalars.set_integer(values.element(index), one if index == first else two if index == first + 1 else three)


def date_and_time_intrinsic(date: bytes, clock: bytes, zone: bytes, values: Descriptor | None) -> None:
    time, text = libc.BrokenTime(), buffer(U8, TEXT_ROOM)
    milliseconds = _local(time)
    _show(date, "%Y%m%d", time)
    _show(zone, "%z", time)
    length = libc.snprintf(text, TEXT_ROOM, "%02ld%02ld%02ld.%03ld", time.hour, time.minute, time.second, milliseconds)
    scalars.set_text(clock, text.view(length))
    _set_values(values, 0, time.year + 1900, time.month + 1, time.day)
    _set_values(values, 3, time.offset // 60, time.hour, time.minute)
    _set_values(values, 5, time.minute, time.second, milliseconds)


def itime_intrinsic(values: Descriptor) -> None:
    time = libc.BrokenTime()
    _local(time)
    _set_values(values, 0, time.hour, time.minute, time.second)


def idate_intrinsic(values: Descriptor) -> None:
    time = libc.BrokenTime()
    _local(time)
    _set_values(values, 0, time.day, time.month + 1, time.year + 1900)


def fdate_intrinsic(date: bytes) -> None:
    time = libc.BrokenTime()
    _local(time)
    _show(date, "%c", time)


def ctime_intrinsic(moment: bytes, date: bytes) -> None:
    time, seconds = libc.BrokenTime(), scalars.integer_in(moment)
    libc.localtime_r(address_of(seconds), time)
    _show(date, "%c", time)


def secnds_intrinsic(start: bytes) -> float:
    """Since a time of day, which may be yesterday's."""
    time = libc.BrokenTime()
    seconds = _local(time) / 1000 + time.second + 60 * (time.minute + 60 * time.hour)
    elapsed = float(F32(seconds)) - scalars.real_in(start)
    return elapsed + SECONDS_IN_A_DAY if elapsed < 0 else elapsed
