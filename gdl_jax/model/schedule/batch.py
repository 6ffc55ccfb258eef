"""The pictures that the layers run on: (C, N, H, W), centred and padded to the stride."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from gdl_jax.model.schedule.polyphase import pad_rows


class Batch(NamedTuple):
    """An axis of pictures, N, may be 1 for all of them."""

    y: Array
    sigma: Array  # (N, H/s, W/s) or (N, 1, 1)
    correlation: Array | None = None  # (N, R, R, C, C), or None for white noise
    mask: Array | None = None  # the samples of y that were observed
    support: Array | None = None  # the codes that exist, where blank space is below or right of y
    transposed: Array | None = None  # whether y has rows for columns, and so the filters must

    def pictures(self, numbers: Array) -> "Batch":
        """Only these pictures. A number past the last stands for the last."""

        def taken(part: Any, axis: int) -> Any:
            shared = part is None or part.shape[axis] == 1
            return part if shared else jnp.take(part, numbers, axis, mode="clip")

        return self._replace(
            y=taken(self.y, 1),
            sigma=taken(self.sigma, 0),
            correlation=taken(self.correlation, 0),
            mask=taken(self.mask, 1),
        )

    def with_blank_rows(self, extra: int, stride: int) -> "Batch":
        """With `extra` rows of codes below, which do not exist."""
        if not extra:
            return self
        everywhere = jnp.ones_like(self.y[:1, :1])
        support = everywhere[0, 0, ::stride, ::stride] if self.support is None else self.support
        return self._replace(
            y=pad_rows(self.y, extra * stride),
            sigma=self.sigma if self.sigma.shape[-2] == 1 else pad_rows(self.sigma, extra),
            mask=pad_rows(everywhere if self.mask is None else self.mask, extra * stride),
            support=pad_rows(support, extra),
        )
