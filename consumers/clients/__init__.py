"""One interface to Kafka, and its two libraries. No other package imports those.

Of the stage's packages it uses `connection`, and never `logic`.
"""
