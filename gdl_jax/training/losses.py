"""Each sample's mean squared error, measured or, with no clean picture, estimated."""

import jax.numpy as jnp
from jax import Array

from gdl_jax.model.apply import apply
from gdl_jax.model.parameters import Model
from gdl_jax.training.batches import Sample
from gdl_jax.training.config import Config

# In σ. Smaller steps give noisier gradients, and a true derivative would miss how thresholds move
# codes in and out of the support.
_PROBE_STEP = 0.4


def restore(config: Config, model: Model, batch: Sample) -> Array:
    return apply(
        model,
        batch.noisy,
        batch.sigma,
        batch.mask,
        correlation=batch.correlation,
        mean=batch.mean,
        operator=config.custom.operator,
        precision=config.precision,
        scan=config.scan,
    )


def squared_errors(config: Config, model: Model, batch: Sample) -> tuple[Array, Array]:
    """One mean squared error per sample, and the denoised samples."""
    restored = restore(config, model, batch)
    if batch.clean is not None:
        return jnp.mean((restored - batch.clean) ** 2, axis=(1, 2, 3)), restored
    # Monte-Carlo SURE: ‖y − f‖²/N + 2σ² div f/N − σ². Taking both terms at the probed picture
    # makes it unbiased for any step, as the error at that picture's slightly higher σ.
    assert batch.probe is not None
    sigma = batch.sigma[:, None, None, None]
    probed = batch._replace(
        noisy=batch.noisy + _PROBE_STEP * sigma * batch.probe,
        sigma=batch.sigma * (1 + _PROBE_STEP**2) ** 0.5,
    )
    moved = restore(config, model, probed)
    divergence = batch.probe * (moved - restored) * sigma / _PROBE_STEP
    risk = (moved - batch.noisy) ** 2 + 2 * divergence - sigma**2
    return jnp.mean(risk, axis=(1, 2, 3)), restored


def sample_weights(config: Config, batch: Sample) -> Array:
    """Weights that let faint and strong noise count alike; 1 at σ = 25."""
    sigma = 255 * jnp.sqrt(jnp.mean(batch.sigma.reshape(len(batch.sigma), -1) ** 2, axis=1))
    weights = ((sigma + 1) / 26) ** -config.optimizer.sigma_power
    return weights if batch.weight is None else weights * batch.weight
