"""Tells the outside how the stage is doing: statistics, logs, metrics and probes.

It may import `logic`, whose batches it counts, but not `state` or `worker`.
"""
