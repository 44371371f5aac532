"""The two ways in which a cluster or a registry can fail the stage."""

from streamnb.errors import StreamNBError


class Interrupted(StreamNBError):
    """An abort, a fence, a timeout or an outage: starting afresh may cure it."""


class KafkaRefusal(StreamNBError):
    """Trying again would not help."""
