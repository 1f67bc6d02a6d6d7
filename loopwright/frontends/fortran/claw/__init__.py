"""Reads CLAW directives."""
