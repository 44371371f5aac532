"""A record's value, from bytes to fields: JSON, plain text and Avro.

Of the stage's packages it may import only `connection`.
"""
