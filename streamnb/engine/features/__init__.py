"""From a text or a name to a bag of distinct features, and the vocabulary that numbers them.

It imports no other package of the engine.
"""
