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
GCC_FLAGS = ["-O1" if CHECKED else "-O3", "-g0", "-fno-math-errno", "-fno-wrapv", "-ffp-contract=off"]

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
        extra_compile_args=[] if sys.platform == "win32" else GCC_FLAGS,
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
        extensions,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "nonecheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
)
