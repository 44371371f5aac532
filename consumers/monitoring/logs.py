"""Log lines on stderr: for a person, or one JSON object each."""

import logging
import sys
from datetime import UTC, datetime

import msgspec

FORMATS = ("text", "json")
LEVELS = ("info", "warning", "error")


class Readable(logging.Formatter):
    """One line a record. Nothing in it can act on a terminal, or pass for another line."""

    def __init__(self, timed: bool) -> None:
        super().__init__()
        self._timed = timed

    def formatMessage(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S ") if self._timed else ""
        level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        return time + level + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.message)


class Json(logging.Formatter):
    """A record's `figures`, given as an `extra`, become fields."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="replace").decode(),
            **getattr(record, "figures", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return msgspec.json.encode(entry).decode()


def start_logging(format: str, level: str, timed: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Json() if format == "json" else Readable(timed))
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, logging.getLevelName(level.upper())))
    logging.captureWarnings(format == "json")
    logging.getLogger("streamnb").setLevel(level.upper())
    # What matters reaches us as an exception. The libraries' own lines repeat it, many times a second.
    for library in "kafka", "urllib3":
        logging.getLogger(library).propagate = False
        logging.getLogger(library).addHandler(logging.NullHandler())
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
