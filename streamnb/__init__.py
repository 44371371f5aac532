"""Streaming naive Bayes."""
