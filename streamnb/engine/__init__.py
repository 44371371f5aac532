"""The compiled loops. Nothing here does I/O.

Each package imports only those after it: `batch` and `message`; `kernels`; `tables`; `features`; and the
arithmetic that stands beside this file.
"""
