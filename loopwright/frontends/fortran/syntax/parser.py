"""Parses a file, or a piece of a directive."""

from __future__ import annotations

from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile


def parse_file(file: SourceFile, settings: Settings, reading: Reading) -> nodes.ParsedFile:
    """For native output, preprocesses and follows includes. For source output, keeps such lines as items."""
    raise NotImplementedError


def parse_expression(text: nodes.Joined, parsed: nodes.ParsedFile) -> nodes.Expression:
    """Parses part of a directive's body, such as `directive.body.part(4, 9)`."""
    raise NotImplementedError


def parse_statement(text: nodes.Joined, parsed: nodes.ParsedFile) -> nodes.Item:
    """Parses part of a directive's body as one statement."""
    raise NotImplementedError
