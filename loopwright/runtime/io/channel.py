"""An open file, seen through a window that serves for reading and writing."""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, U8, Pointer, Record, inline, start_of
from loopwright.runtime import libc

WINDOW = 1 << 16
FIRST_READ = 1 << 10
"""After a jump, so that random access reads little. Each further read doubles."""


class Channel(Record):
    descriptor: int
    is_regular: bool
    is_held: bool
    """The window grows rather than be written out, because its start will be patched."""
    error: int
    """The first `errno` that nobody has reported yet."""
    size: int
    """Of the file, without what is only in the window."""
    has_tail: bool
    """Old bytes lie beyond that size. Cutting them off late lets a file that is written again keep its pages."""
    system_position: int

    window: Pointer[U8]
    capacity: int
    start: int
    """Where in the file the window begins."""
    length: int
    cursor: int
    is_dirty: bool
    next_read: int

    @property
    @inline
    def position(self) -> int:
        return self.start + self.cursor

    @property
    @inline
    def end(self) -> int:
        return max(self.size, self.start + self.length) if self.is_dirty else self.size

    @property
    @inline
    def unread(self) -> bytes:
        return (self.window + self.cursor).view(self.length - self.cursor)

    @inline
    def write(self, data: bytes) -> None:
        if not self.is_dirty or self.cursor + len(data) > self.capacity:
            self.write_slowly(data)
        else:
            self._append(data)

    @inline
    def _append(self, data: bytes) -> None:
        libc.memcpy(self.window + self.cursor, start_of(data), len(data))
        self.cursor += len(data)
        self.length = max(self.length, self.cursor)

    def write_slowly(self, data: bytes) -> None:
        if not self.is_held or not self.is_dirty:
            self.forget(self.position)
        if len(data) >= WINDOW and not self.is_held:
            self._put(data)
            self.start += len(data)
        elif self._make_room(self.cursor + len(data)):
            self.is_dirty = True
            self._append(data)

    def flush(self) -> None:
        if self.is_dirty:
            self.is_dirty = False
            self._put(self.window.view(self.length))

    def seek(self, position: int) -> None:
        if self.start <= position <= self.start + self.length:
            self.cursor = position - self.start
        else:
            if not self.start < position <= self.start + self.length + FIRST_READ:
                self.next_read = 0
            self.forget(position)

    def forget(self, position: int) -> None:
        """Empties the window, and puts it there."""
        self.flush()
        self.start, self.length, self.cursor = position, 0, 0

    def skip(self, count: int) -> None:
        while not self.is_regular and count > len(self.unread):
            count -= len(self.unread)
            self.cursor = self.length
            if not self.fill():
                return
        self.seek(self.position + count)

    def truncate(self) -> None:
        """Ends the file here."""
        if self.position < self.end:
            self.forget(self.position)
            self.size, self.has_tail = self.start, self.is_regular

    def settle(self) -> None:
        """Makes the file what others should see."""
        self.flush()
        self._cut_tail()

    def _cut_tail(self) -> None:
        if self.has_tail and libc.ftruncate(self.descriptor, self.size):
            self._note(libc.errno())
        self.has_tail = False

    def fill(self, wanted: int = 0) -> bool:
        """Adds to what is `unread`, which may move. False at the end of the file."""
        self.flush()
        if self.cursor:
            libc.memmove(self.window, self.window + self.cursor, self.length - self.cursor)
            self.start, self.length, self.cursor = self.position, self.length - self.cursor, 0
        self.next_read = min(max(2 * self.next_read, FIRST_READ), WINDOW)
        count = max(self.next_read, wanted)
        if not self._make_room(self.length + count):
            return False
        count = self._get((self.window + self.length).view(count), self.start + self.length)
        self.length += count
        return count > 0

    def read(self, target: bytes) -> int:
        """Gives how much there was."""
        done = 0
        while True:
            count = min(len(target) - done, len(self.unread))
            libc.memcpy(start_of(target) + done, start_of(self.unread), count)
            self.cursor += count
            done += count
            while len(target) - done >= WINDOW:
                self.forget(self.position)
                if not (count := self._get(target[done:], self.start)):
                    return done
                self.start += count
                done += count
            if done == len(target) or not self.fill(len(target) - done):
                return done

    def close(self) -> None:
        self.settle()
        if self.descriptor > 2 and libc.close(self.descriptor) and libc.errno() != libc.EINTR:
            self._note(libc.errno())
        libc.free(self.window)
        self.window, self.capacity, self.length, self.cursor = NULL, 0, 0, 0

    def _note(self, error: int) -> None:
        self.error = self.error or error

    def _make_room(self, size: int) -> bool:
        if size > self.capacity or not self.window:
            capacity = max(size, 2 * self.capacity, WINDOW)
            if not (window := libc.realloc(self.window, capacity)):
                self._note(libc.ENOMEM)
                return False
            self.window, self.capacity = window, capacity
        return True

    @property
    @inline
    def _is_own(self) -> bool:
        """Nobody else goes by the descriptor's position, so a transfer can name its own."""
        return self.is_regular and self.descriptor > 2

    def _go_to(self, position: int) -> None:
        """A pipe or a terminal stays where it is."""
        if position != self.system_position and not self._is_own:
            libc.lseek(self.descriptor, position, libc.SEEK_SET)
        self.system_position = position

    def _put(self, data: bytes) -> None:
        if self.start > self.size:
            self._cut_tail()
        self._go_to(self.start)
        while data:
            if self._is_own:
                count = libc.pwrite(self.descriptor, start_of(data), len(data), self.system_position)
            else:
                count = libc.write(self.descriptor, start_of(data), len(data))
            if count >= 0:
                data = data[count:]
                self.system_position += count
            elif libc.errno() != libc.EINTR:
                self._note(libc.errno())
                break
        self.size = max(self.size, self.system_position)

    def _get(self, target: bytes, position: int) -> int:
        self._cut_tail()
        self._go_to(position)
        count = -1
        while count < 0:
            if self._is_own:
                count = libc.pread(self.descriptor, start_of(target), len(target), position)
            else:
                count = libc.read(self.descriptor, start_of(target), len(target))
            if count < 0 and libc.errno() != libc.EINTR:
                self._note(libc.errno())
                return 0
        self.system_position += count
        if count:
            self.size = max(self.size, self.system_position)
        return count
