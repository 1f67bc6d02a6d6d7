"""IR to output."""
