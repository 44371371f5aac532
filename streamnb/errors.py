"""What streamnb raises. Each error names its cause, and none quotes a message's text."""


class StreamNBError(Exception):
    """A problem that the user can put right. The command prints it as one line."""


class BadMessage(StreamNBError, ValueError):
    """A message, label or weight cannot be used. The model is as it was."""

    def at(self, row: int) -> BadMessage:
        """The same error, naming its row of a batch."""
        return type(self)(f"row {row}: {self}")


class BadMessageType(BadMessage, TypeError):
    """A message, or one of its values, is of a type that the model does not take."""


class BadSetting(StreamNBError, ValueError):
    """A parameter or option is out of range, or contradicts another."""


class ModelInUse(BadSetting):
    """Another process is learning into the model file."""


class BadModelFile(StreamNBError, ValueError):
    """A model file is damaged, is from a newer release, or is no model file."""


class NotFitted(StreamNBError, ValueError, AttributeError):
    """A batch method or fitted attribute was used before the model had learned a label."""
