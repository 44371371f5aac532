"""How well a model predicts a stream's labels."""
