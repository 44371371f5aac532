"""What a model has learned: its classes, counts and moments.

Of the engine's packages it may import only `features`.
"""
