"""The command and its files."""
