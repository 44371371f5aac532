"""The `streamnb` command, one file a verb."""
