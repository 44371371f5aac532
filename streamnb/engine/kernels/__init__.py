"""The steps that every model takes with one message, and how each textbook model counts and scores.

It may import `tables` and `features`.
"""
