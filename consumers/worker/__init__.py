"""One member of a Kafka group: what it reads next, and the order in which it commits.

It may import any other package of the stage.
"""
