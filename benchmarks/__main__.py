"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all: each is a module with a `main`."""

import importlib
import sys
from pathlib import Path

modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
for name in sys.argv[1:] or [path.stem for path in modules if "\ndef main(" in path.read_text()]:
    importlib.import_module(f"benchmarks.{name}").main()
