"""The user's Kafka properties and certificates, checked, and translated for each library.

It imports no other package of the stage.
"""
