"""Lists of messages, and matrices, through a kernel.

It may import `kernels`, `tables` and `features`.
"""
