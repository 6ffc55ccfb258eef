"""The line that `gdl denoise` prints for a file."""

import numpy as np

from gdl_jax.inference.files import Denoised
from gdl_jax.inference.settings import Settings

_FEW_LEVELS = 3  # of noise, which leave the result finer than a level


def summary(denoised: Denoised, dtype: np.dtype, settings: Settings) -> str:
    ranked = sorted(denoised.reports, key=lambda report: report.noise.sigma)
    typical, sigmas = ranked[len(ranked) // 2], [report.noise.sigma for report in ranked]
    notes = ["axes " + ", ".join(map(str, denoised.layouts[:3]))]
    if len(denoised.layouts) > 3:
        notes[0] += f" and {len(denoised.layouts) - 3} more"
    notes += [f"taken as {split}" for split in sorted({r.split for r in ranked} - {""})]
    if not sigmas[-1] * settings.strength:
        notes.append("no noise removed")
    elif len(ranked) == 1:
        notes.append(str(typical.noise))
    else:
        notes.append(f"{len(ranked)} planes, σ {sigmas[0]:.3g} to {sigmas[-1]:.3g}")
        notes.append(f"the median plane has {typical.noise}")
    if axes := "".join(sorted({report.axis for report in ranked})):
        count = sum(report.shared for report in ranked)
        notes.append(
            f"{count} drew on their neighbours along {axes} (--independent turns that off)"
        )
    elif any(layout.stack_axes for layout in denoised.layouts):
        notes.append("each plane on its own")
    if missing := sum(report.missing for report in ranked):
        notes.append(f"{missing:,} pixels that are not picture kept")
    if outliers := sum(report.outliers for report in ranked):
        fate = "replaced" if settings.hot_pixels else "kept (--hot-pixels replaces them)"
        notes.append(f"{outliers:,} isolated outlier{'s' * (outliers > 1)} {fate}")
    parts = [part for report in ranked for part in report.noise.channels or (report.noise,)]
    if dtype.kind != "f" and any(0 < part.sigma < _FEW_LEVELS for part in parts):
        notes.append("the noise is only a few levels, so --dtype float32 keeps more")
    return "; ".join(notes)
