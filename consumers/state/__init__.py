"""A group's model as Kafka holds it: its topics, lessons and snapshots, and their repair.

It may import any package of the stage but `worker`.
"""
