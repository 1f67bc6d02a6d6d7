"""Input and output statements, and `stop`, to the `io` dialect."""
