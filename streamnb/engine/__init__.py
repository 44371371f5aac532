"""Compiled hot loops. Nothing here does I/O."""
