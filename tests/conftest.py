import os
import signal

from hypothesis import settings

pytest_plugins = ["tests.order", "tests.sharing", "tests.kafka.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Sets up the commands and workers that tests start."""
    filters = [line for line in config.getini("filterwarnings") if "::pytest." not in line]
    os.environ["PYTHONWARNINGS"] = ",".join(filters)
    # The cores are already full, and idle BLAS threads spin at each start.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A shell's background job starts with Ctrl-C ignored, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
