# The public names. __init__.py reads this list.
from .errors import GdlError as GdlError
from .inference.denoise import denoise as denoise
from .model.apply import apply as apply
from .model.apply import encode as encode
from .model.architecture import Architecture as Architecture
from .model.architecture import Model as Model
from .model.architecture import generate_filters as generate_filters
from .model.colour import bayer_mask as bayer_mask
from .model.gabor import GaborParams as GaborParams
from .model.gabor import gabor_bank as gabor_bank
from .model.initialise import initialise as initialise
from .noise.blind import estimate_noise as estimate_noise
from .noise.model import NoiseModel as NoiseModel
from .weights.file import how_trained as how_trained
from .weights.file import load as load
from .weights.file import save as save
from .weights.torch_import import import_torch as import_torch
