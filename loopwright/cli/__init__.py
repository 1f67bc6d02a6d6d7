"""The commands: argument handling only. A process that imports this package is taken to be one of them."""

import signal
from contextlib import suppress

# Until a command has something to clean up, Ctrl-C may end it at once. Any import before this could show a traceback.
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    with suppress(ValueError):
        signal.signal(signal.SIGINT, signal.SIG_DFL)

from loopwright.support import process

process.claim()
