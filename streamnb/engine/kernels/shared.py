# cython: binding=False
"""A model's way to its kernel. Calls take turns, and a kernel that was rebuilt aside is swapped in between them."""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.cpython.object import PyObject_GenericSetAttr
from cython.cimports.streamnb.engine.kernels.kernel import Kernel, checked_weight
from cython.cimports.streamnb.engine.lock import Lock


class SharedKernel:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.lock = kernel, Lock()

    def run(self, job: Callable[..., Any], *arguments: Any) -> Any:
        """The result of `job(kernel, *arguments)`, with the lock held meanwhile."""
        self.lock.join_queue()
        try:
            self.kernel.finish_eviction()
            return job(self.kernel, *arguments)
        finally:
            self.lock.release(False)

    def replace(self, kernel: Kernel | None, model: Any, changes: dict[str, Any]) -> None:
        """In one step, takes up the kernel, if one is given, and changes these settings in it and in the model."""
        brief = self.lock.acquire()
        try:
            current: Kernel = self.kernel if kernel is None else kernel
            if changes:
                settings = current.settings | changes
                for name, value in changes.items():
                    PyObject_GenericSetAttr(model, name, value)
                current.take_settings(settings)
            self.kernel = current
        finally:
            self.lock.release(brief)

    def learn_one(self, x: Any, label: Any, weight: Any) -> None:
        brief = self.lock.acquire()
        try:
            self.kernel.read(x, True)
            self.kernel.learn_label(label, checked_weight(weight))
        finally:
            self.lock.release(brief)

    def predict_one(self, x: Any) -> Any:
        brief = self.lock.acquire()
        try:
            kernel = self.kernel
            kernel.read(x, False)
            return kernel.classes.labels[kernel.likeliest()] if kernel.classes.total > 0 else None
        finally:
            self.lock.release(brief)

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        brief = self.lock.acquire()
        try:
            kernel = self.kernel
            kernel.read(x, False)
            classes = kernel.classes
            if classes.total == 0:
                return {}
            kernel.write_probabilities()
            return {
                classes.labels[classes.order[rank]]: kernel.probabilities[rank]
                for rank in range(classes.size)
            }
        finally:
            self.lock.release(brief)

    def classify_one(
        self, x: Any, label: Any, top: cython.Py_ssize_t, observe: cython.bint
    ) -> dict[Any, float]:
        brief = self.lock.acquire()
        try:
            kernel = self.kernel
            kernel.read(x, label is not None)
            likeliest: dict[Any, float] = {}
            if kernel.classes.total > 0:
                kernel.write_probabilities()
                for _ in range(min(top, kernel.classes.size)):
                    best: cython.int = 0
                    for rank in range(1, kernel.classes.size):
                        if kernel.probabilities[rank] > kernel.probabilities[best]:
                            best = rank
                    likeliest[kernel.classes.labels[kernel.classes.order[best]]] = kernel.probabilities[best]
                    kernel.probabilities[best] = -1
            if label is not None:
                kernel.learn_label(label, 1.0)
            elif observe:
                kernel.observe()
            return likeliest
        finally:
            self.lock.release(brief)
