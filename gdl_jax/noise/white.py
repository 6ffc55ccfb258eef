"""The two classical estimates of white noise's σ that CDLNet uses, on (H, W, C) pictures."""

import numpy as np

_PATCH = 7
_ENOUGH_PATCHES = 10 * _PATCH**2
_MOST_PATCHES = 60_000


def sigma_mad(picture: np.ndarray) -> float:
    """The median of |HH| over 0.6745, on the finest diagonal band of the bior4.4 wavelet."""
    import pywt

    axes = [axis for axis in (0, 1) if picture.shape[axis] > 1] or [0]
    diagonal = pywt.dwtn(picture, "bior4.4", axes=axes)["d" * len(axes)]
    finite = diagonal[np.isfinite(diagonal)]
    return float(np.median(np.abs(finite)) / 0.6745) if finite.size else 0.0


def sigma_pca(picture: np.ndarray) -> float:
    """PCA on weak-texture patches (Liu, Tanaka and Okutomi, 2013), averaged over channels."""
    height, width, channels = picture.shape
    if min(height, width) < _PATCH:
        return sigma_mad(picture)
    return float(np.mean([_channel_pca(picture[..., c]) for c in range(channels)]))


def _channel_pca(plane: np.ndarray) -> float:
    from scipy.special import gammaincinv

    skip = int(np.ceil(np.sqrt(plane.size / _MOST_PATCHES)))
    windows = np.lib.stride_tricks.sliding_window_view(plane, (_PATCH, _PATCH))
    patches = windows[::skip, ::skip].reshape(-1, _PATCH**2).astype(np.float64)
    patches = patches[np.isfinite(patches).all(1)]
    if len(patches) < _ENOUGH_PATCHES:
        return sigma_mad(plane)
    difference = (np.eye(_PATCH)[2:] - np.eye(_PATCH)[:-2]) / 2
    gradient = np.vstack([np.kron(difference, np.eye(_PATCH)), np.kron(np.eye(_PATCH), difference)])
    texture = np.square(patches @ gradient.T).sum(axis=1)
    # In pure noise of variance 1, texture strength follows a gamma law; this is its far tail.
    rank = np.linalg.matrix_rank(gradient)
    limit = gammaincinv(rank / 2, 1 - 1e-6) * 2 * np.square(gradient).sum() / rank
    variance = _smallest_variance(patches)
    for _ in range(3):
        weak = patches[texture < variance * limit]
        if len(weak) < _ENOUGH_PATCHES:
            break
        variance = _smallest_variance(weak)
    return float(np.sqrt(variance))


def _smallest_variance(patches: np.ndarray) -> float:
    """The least eigenvalue, raised since in a finite sample it falls below σ²."""
    least = max(np.linalg.eigvalsh(np.cov(patches, rowvar=False))[0], 0.0)
    return least / (1 - np.sqrt(patches.shape[1] / len(patches)))
