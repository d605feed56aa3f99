"""A lab for classifying mammograms by texture. For teaching and research, not for diagnosis."""

import lazy_loader

__version__ = "0.1.0"

# The public names are in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
