"""The commands: argument handling only. A process that imports this package is taken to be one of them."""

from loopwright.support import process

process.claim()
