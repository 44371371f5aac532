"""What the stage does with a record: outputs, dead letters and lessons.

It talks to no broker, so of the stage's packages it may import only `decoding`.
"""
