"""Compiles every module that imports `cython`. STREAMNB_BOUNDS_CHECKS=1 builds them with bounds checks."""

import os
import re
import warnings
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("STREAMNB_BOUNDS_CHECKS") == "1"
CORES = os.process_cpu_count()
FLAGS = [
    "-ffp-contract=off",  # without fused multiply-adds, every processor computes the same model
    "-O1" if CHECKED else "-O3",
    "-g0",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-wrapv",
    # GCC 16 guesses the target of an indirect call in Cython's support code, and warns of its own guess.
    "-Wno-maybe-uninitialized",
    "-Wno-unknown-warning-option",  # clang lacks that one
]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "nonecheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "infer_types": True,
    "auto_pickle": False,
    "show_performance_hints": not CHECKED,
}
# Cython's support code, compiled once and not into every module.
SHARED_MODULE = "streamnb._cython_shared"


class CythonizeAndCompile(build_ext):
    """Cython runs here, so that an sdist and the package's metadata do not wait for it."""

    def run(self) -> None:
        if self.editable_mode:  # pip would build in a temporary folder, and so compile everything each time
            self.build_lib = "build/editable"
        translated = cythonize(
            self.extensions,
            nthreads=CORES,
            shared_utility_qualified_name=SHARED_MODULE,
            build_dir="build/cython",
            compiler_directives=DIRECTIVES,
        )
        c_files = {extension.name: extension.sources for extension in translated}
        for extension in self.extensions:
            extension.sources = c_files[extension.name]
        self.parallel = CORES
        super().run()


def extensions() -> list[Extension]:
    # streamnb/consumers is a link to consumers/, which is installed inside the package: PyPI has that name.
    sources = {
        ".".join(path.with_suffix("").parts): [path.as_posix()]
        for path in sorted(Path("streamnb").rglob("*.py", recurse_symlinks=True))
        if re.search(r"^import cython$", path.read_text(encoding="utf-8"), re.MULTILINE)
    }
    return [
        Extension(name, files, extra_compile_args=FLAGS)
        for name, files in ({SHARED_MODULE: []} | sources).items()
    ]


if __name__ == "__main__":  # Cython's worker processes import this file
    warnings.filterwarnings("ignore", "Editable installation")  # general advice, at every `make build`
    setup(ext_modules=extensions(), cmdclass={"build_ext": CythonizeAndCompile})
