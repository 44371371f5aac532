"""The options that several verbs share, and the model that they describe."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from streamnb.classifier import Classifier
from streamnb.errors import BadSetting
from streamnb.models import ALGORITHMS, DEFAULT_ALGORITHM, load
from streamnb.models.base import Model
from streamnb.records import label_text

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(flag: str, *names: str, **details: Any) -> Decorator:
    """A click option that also reads STREAMNB_<NAME>."""
    variable = "STREAMNB_" + flag.lstrip("-").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **details)


def combined(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


class Names(click.ParamType):
    """`a,b.c` as a tuple."""

    name = "a,b"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple:
        names = tuple(name.strip() for name in value.split(",")) if isinstance(value, str) else tuple(value)
        if not all(names):
            self.fail(f"{value!r} has an empty name", param, ctx)
        return names


class HalfLives(Names):
    """`500` as a number; `never,500,30` as a tuple, in which None is never."""

    name = "labels"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple:
        try:
            names = super().convert(value, param, ctx)
            return tuple(None if name.lower() in ("never", "none") else float(name) for name in names)
        except ValueError:
            self.fail(f"{value!r} is not a number of labels, `never`, or a list of those", param, ctx)


def setting_text(value: Any, unset: str = "never") -> str:
    """A setting as it is typed after its flag."""
    if isinstance(value, tuple | list):
        return ",".join(setting_text(each, unset) for each in value)
    return unset if value is None else str(value).removesuffix(".0")


def _defaults(setting: str, unset: str) -> str:
    """A setting's defaults, read from the models, for --help."""
    users: dict[str, list[str]] = {}
    for algorithm, model_class in ALGORITHMS.items():
        if parameter := inspect.signature(model_class).parameters.get(setting):
            users.setdefault(setting_text(parameter.default, unset), []).append(algorithm)
    usual = max(users, key=lambda text: len(users[text]), default=unset)
    return "; ".join([usual, *(f"{text} for {', '.join(users[text])}" for text in users if text != usual)])


def model_option(help: str, required: bool = False, exists: bool = False) -> Decorator:
    """--model, as `model_path`."""
    kind = click.Path(exists=exists, dir_okay=False, path_type=Path)
    return option("--model", "model_path", type=kind, metavar="FILE", required=required, help=help)


label_option = option("--label", default="label", metavar="FIELD", help="The field that holds the label.")
id_option = option("--id", "id_field", default="id", metavar="FIELD", help="The field that holds the id.")
fields_option = option(
    "--fields",
    type=Names(),
    show_default="all but ids and timestamps",
    help="The fields to use, as dotted paths. Add :text, :number or :category to declare a role.",
)
record_options = combined(label_option, id_option, fields_option)

# Each is None unless given, so that a stored model's own settings stand.
settings_options = combined(
    option(
        "--algorithm", type=click.Choice(list(ALGORITHMS)), show_default=DEFAULT_ALGORITHM, help="The model."
    ),
    option(
        "--alpha", type=float, show_default=_defaults("alpha", "its own"), help="Smoothing added to counts."
    ),
    option(
        "--half-life",
        type=HalfLives(),
        show_default=_defaults("half_life", "never"),
        help="Forget: a lesson's weight halves after this many labels.",
    ),
    option(
        "--max-features",
        type=click.IntRange(min=1),
        show_default=_defaults("max_features", "no limit"),
        help="Keep at most this many features, dropping the rarest.",
    ),
)


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in settings.items() if value is not None}
    if len(given.get("half_life", ())) == 1:
        given["half_life"] = given["half_life"][0]
    return given


def new_model(algorithm: str | None = None, **settings: Any) -> Model:
    """An empty model, from the values of `settings_options`."""
    algorithm = algorithm or DEFAULT_ALGORITHM
    given = _given(settings)
    for name in given.keys() - inspect.signature(ALGORITHMS[algorithm]).parameters.keys():
        raise BadSetting(f"{_flag(name)} does not apply to the {algorithm} algorithm")
    model = ALGORITHMS[algorithm](**given)
    model.to_bytes()  # constructors only store their arguments; this has them checked now
    return model


def check_settings(model: Classifier, source: str, **settings: Any) -> None:
    """Refuses values of `settings_options` that contradict a stored model, which `source` names."""
    stored = {"algorithm": model.algorithm, **model.get_params()}
    for name, value in _given(settings).items():
        if name not in stored:
            raise BadSetting(
                f"{_flag(name)} does not apply to {source}, whose algorithm is {model.algorithm}"
            )
        if value != (tuple(stored[name]) if isinstance(stored[name], list) else stored[name]):
            raise BadSetting(
                f"{source} was made with {_flag(name)} {setting_text(stored[name], 'none')}, "
                f"not {setting_text(value, 'none')}; leave the option out, or start a new model"
            )


def open_model(path: Path | None, **settings: Any) -> Model:
    """The model at `path` if there is one, else a new one."""
    if path is None or not path.exists():
        return new_model(**settings)
    model = load(path)
    check_settings(model, str(path), **settings)
    if not all(isinstance(label, str) for label in model.labels):  # made in Python; the command's are text
        model.relabel({label: label_text(label) for label in model.labels})
    return model
