"""GDLNet in JAX: an image denoiser whose every filter is a few readable Gabor numbers.

Names load when first used, so `gabor_bank` brings in only JAX, and `gdl --help` not even that.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
