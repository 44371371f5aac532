# The groups of counted features, and the terms of the blend. Both are part of the model file format.

cdef enum:
    WORDS = 0
    PAIRS = 1
    PIECES = 2
    SHAPES = 3
    CATEGORIES = 4
    BANDS = 5
    GROUPS = 6

cdef enum:
    # Group g speaks through term 2g, its likelihood, and term 2g + 1, its strongest clue.
    PRIOR = 12
    DENSITY = 13
    # Then each shorter memory has two: its density, and its prior.
    RECENT = 14
