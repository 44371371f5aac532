"""The entry point: finds the verb, and turns a user's mistake into one line."""

import gc
import importlib
import signal
from typing import Any

import click

from streamnb.errors import StreamNBError

# Summaries stand here so that `streamnb --help` imports no verb.
VERBS = {
    "demo": "Watch a model learn from a generated stream.",
    "evaluate": "Measure how well a file's labels can be predicted.",
    "learn": "Create or continue a model from files.",
    "predict": "Classify each message of a file.",
    "inspect": "Show what a model has learned.",
    "merge": "Add models up.",
    "run": "Predict and learn on a stream: stdin, or Kafka.",
    "export": "Write a Kafka group's model to a file.",
    "replace": "Give a running Kafka group another model.",
}


class Verbs(click.Group):
    """Each verb is the `command` of the module that bears its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"streamnb.cli.{cmd_name}").command if cmd_name in VERBS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(VERBS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StreamNBError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except MemoryError as error:
            raise click.ClickException(
                "out of memory; a model file keeps all that was saved or answered"
            ) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


@click.group(cls=Verbs, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamnb")
def main() -> None:
    """Streaming naive Bayes: classify messages, and learn from each label as it arrives.

    \b
    Example:
      streamnb learn messages.csv --model spam.snb
      streamnb run --model spam.snb < new.jsonl
    """
    # Records come by the thousand and hold no cycles, so frequent collections find nothing.
    gc.set_threshold(50_000)
