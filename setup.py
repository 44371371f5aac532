"""Compiles every module that imports `cython`. STREAMNB_BOUNDS_CHECKS=1 builds them with bounds checks."""

import os
import re
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CHECKED = os.environ.get("STREAMNB_BOUNDS_CHECKS") == "1"
# PyPI has a package named `consumers`, so that folder is installed inside ours.
FOLDERS = {"streamnb.consumers": "consumers"}
# Without fused multiply-adds, every processor computes the same model.
GCC_FLAGS = [
    "-ffp-contract=off",
    "-O1" if CHECKED else "-O3",
    "-g0",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-wrapv",
]
FLAGS = ["/D__builtin_prefetch=__noop"] if sys.platform == "win32" else GCC_FLAGS
# Cython's support code, compiled once and not into every module.
SHARED_MODULE = "streamnb._cython_shared"

packages = sorted(
    {*find_packages(include=["streamnb", "streamnb.*"])}
    | {f"streamnb.{name}" for name in find_packages(include=["consumers", "consumers.*"])}
)


def folder_of(package: str) -> Path:
    return Path(*package.replace("streamnb.consumers", "consumers").split("."))


extensions = [
    Extension(
        f"{package}.{source.stem}",
        [source.as_posix()],
        extra_compile_args=FLAGS,
    )
    for package in packages
    for source in sorted(folder_of(package).glob("*.py"))
    if re.search(r"^import cython$", source.read_text(encoding="utf-8"), re.MULTILINE)
]

setup(
    packages=packages,
    package_dir=FOLDERS,
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [Extension(SHARED_MODULE, [], extra_compile_args=FLAGS), *extensions],
        shared_utility_qualified_name=SHARED_MODULE,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "nonecheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "infer_types": True,
            "auto_pickle": False,
            "show_performance_hints": not CHECKED,
        },
    ),
)
