"""Streamnb timed and scored beside its peers."""

import os

# Installing compiled the peers' byte code. In a checkout, the first process that is timed writes ours.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
