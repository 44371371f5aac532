"""MessageClassifier's kernel: its features, its kinds of evidence, and their blend.

It may import `kernels`, `tables` and `features`.
"""
