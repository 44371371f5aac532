"""Streaming naive Bayes: classify messages, and learn from each label as it arrives."""

from streamnb import compat
from streamnb.errors import BadMessage, BadModelFile, BadSetting, ModelInUse, NotFitted, StreamNBError
from streamnb.models import load
from streamnb.models.bernoulli import BernoulliNB
from streamnb.models.categorical import CategoricalNB
from streamnb.models.complement import ComplementNB
from streamnb.models.gaussian import GaussianNB
from streamnb.models.message import MessageClassifier
from streamnb.models.multinomial import MultinomialNB
from streamnb.tokenizer import Tokenizer

__all__ = [
    "BadMessage",
    "BadModelFile",
    "BadSetting",
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "MessageClassifier",
    "ModelInUse",
    "MultinomialNB",
    "NotFitted",
    "StreamNBError",
    "Tokenizer",
    "compat",
    "load",
]
