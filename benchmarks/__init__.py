"""Streamnb timed and scored beside its peers."""
