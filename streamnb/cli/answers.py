"""The options that shape an output record."""

import click

from streamnb.cli.options import Names, combined, option

# Take them as `min_confidence`, `keep` and `explain`, the fields of OutputOptions.
output_options = combined(
    option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        default=0.0,
        help="Abstain when the likeliest class has less probability than this.",
    ),
    option(
        "--keep",
        type=Names(),
        default=(),
        show_default="none",
        help="Copy these input fields, or `all`, into each output's `message`.",
    ),
    option(
        "--explain",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="Put the N strongest pieces of evidence, which quote words, in each output.",
    ),
)
