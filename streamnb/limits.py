"""Input past these limits is refused."""

MAX_CLASSES = 10_000
MAX_MESSAGE_BYTES = 16 * 1024 * 1024
MAX_NESTING = 64
# Squares of numbers, and products of counts and weights, must stay finite.
MAX_NUMBER = 1e150
MAX_COUNT = 1e25
# Of the records that the command and the stage read.
MAX_FIELDS = 20_000
MAX_PATH_LENGTH = 256
MAX_LABEL_LENGTH = 256
MAX_WORKBOOK_BYTES = 2 * 1024**3  # unzipped
