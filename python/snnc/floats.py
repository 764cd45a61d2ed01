"""Other code in the process may have set a thread to flush subnormals or to round otherwise. The library guards itself;
this guards the values that numpy converts on their way to it."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator

LIBC = ctypes.CDLL(None)
# fenv.h gives it as a macro, with this value on these machines.
FE_DFL_ENV = ctypes.c_void_p(-1) if platform.machine() in ("x86_64", "aarch64") else None


@contextlib.contextmanager
def default_floats() -> Iterator[None]:
    callers = (ctypes.c_uint64 * 16)()  # room for any fenv_t
    LIBC.fegetenv(callers)
    LIBC.fesetenv(FE_DFL_ENV or callers)
    try:
        yield
    finally:
        LIBC.fesetenv(callers)
