"""Files to records, and records to the messages that a model is given."""
