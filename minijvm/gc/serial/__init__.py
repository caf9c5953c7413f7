"""The Serial collector."""
