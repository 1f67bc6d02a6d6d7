"""What can be read from a file without a parser: its text, its headers, its flags, and whether it may explode."""
