"""The stream stage."""
