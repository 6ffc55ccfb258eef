import jax
import numpy as np
import optax

from gdl_jax.training.soap import scale_by_soap


def test_soap_evens_out_correlated_gradients_and_adam_does_not():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    root = axes * np.logspace(0, -1.5, 6) @ axes.T
    gradients = {"w": np.float32(root @ rng.normal(size=(2000, 1, 6, 5)))}

    def unevenness(optimizer):
        start = optimizer.init({"w": gradients["w"][0]})
        _, steps = jax.lax.scan(lambda state, g: optimizer.update(g, state)[::-1], start, gradients)
        return np.linalg.cond(np.hstack(np.asarray(steps["w"])[1000:, 0]))

    assert unevenness(scale_by_soap(0.99)) < 1.5
    assert unevenness(optax.scale_by_adam(b2=0.99)) > 10


def test_a_step_stays_bounded_when_the_axes_change():
    """Gradients that start in one corner leave the other axes with no second moment."""
    gradients = np.zeros((5, 1, 3, 3), np.float32)
    gradients[2, 0, 0, 0] = 1
    soap = scale_by_soap(0.99)
    start = soap.init({"w": gradients[0]})
    _, steps = jax.lax.scan(lambda state, g: soap.update({"w": g}, state)[::-1], start, gradients)
    assert np.abs(steps["w"]).max() < 3
