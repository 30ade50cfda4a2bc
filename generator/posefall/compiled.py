"""The one way in which inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiled on first use and cached on disk. It releases the GIL, so frames finish while Blender renders."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def borrowing(function: Function) -> Function:
    """For a helper that is called per sample and allocates nothing. Reference counts would outweigh its work."""
    return cast(Function, numba.njit(_nrt=False, forceinline=True, error_model="numpy")(function))
