"""A lab for classifying mammograms by texture. For teaching and research, not for diagnosis."""

import os
import threading

import lazy_loader

__version__ = "0.1.0"

# The public names are in __init__.pyi, and each is imported when it is first used.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# A fork waits for another thread's import, which the child could never finish.
_importing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing.release,
    )


def __getattr__(name: str) -> object:
    with _importing:
        return _import(name)
