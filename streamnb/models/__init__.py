"""The models by name, and loading them."""

import os
from pathlib import Path

from streamnb import model_file
from streamnb.errors import BadModelFile
from streamnb.models.base import Model
from streamnb.models.bernoulli import BernoulliNB
from streamnb.models.categorical import CategoricalNB
from streamnb.models.complement import ComplementNB
from streamnb.models.gaussian import GaussianNB
from streamnb.models.message import MessageClassifier
from streamnb.models.multinomial import MultinomialNB
from streamnb.models.parameters import from_json

ALGORITHMS: dict[str, type[Model]] = {
    model.algorithm: model
    for model in (MessageClassifier, GaussianNB, MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB)
}
DEFAULT_ALGORITHM = "message"


def load(path: str | os.PathLike[str]) -> Model:
    """Reads what `save` wrote. It runs no code from the file, and refuses a damaged or newer one."""
    with Path(path).open("rb") as file:
        start = file.read(len(model_file.MAGIC))
        # Some other file, given by mistake, may be huge.
        return from_bytes(start + file.read() if start == model_file.MAGIC else start, os.fspath(path))


def from_bytes(data: bytes, name: str = "the model") -> Model:
    try:
        contents = model_file.unpack(data)
    except BadModelFile as error:
        raise BadModelFile(f"{name} {error}") from None
    try:
        if contents["algorithm"] not in ALGORITHMS:
            raise BadModelFile("it names no algorithm that this release has")
        model = ALGORITHMS[contents["algorithm"]]()
        model.set_params(**{setting: from_json(value) for setting, value in contents["settings"].items()})
        model._restore(contents)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise BadModelFile(f"{name} is damaged: {error}") from error
    return model
