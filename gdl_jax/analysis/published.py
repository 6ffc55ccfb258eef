"""Published mean PSNR in dB, by set and method, at σ = 15, 25 and 50."""

SIGMAS = (15, 25, 50)
PUBLISHED = {
    # Table II of arXiv 2204.11146.
    ("bsd68", 1): {
        "BM3D": (31.07, 28.57, 25.62),
        "DnCNN": (31.72, 29.22, 26.23),
        "GDLNet-S MoG 1": (31.59, 29.13, 26.21),
        "GDLNet-S MoG 3": (31.68, 29.22, 26.30),
        "CDLNet-S": (31.74, 29.26, 26.35),
    },
    # As reported by Zhang et al., the authors of DnCNN and FFDNet.
    ("cbsd68", 3): {
        "CBM3D": (33.52, 30.71, 27.38),
        "FFDNet": (33.87, 31.21, 27.96),
    },
}


def published(data: str, channels: int, sigma: float) -> dict[str, float]:
    rows = PUBLISHED.get((data, channels), {}) if sigma in SIGMAS else {}
    return {method: row[SIGMAS.index(int(sigma))] for method, row in rows.items()}
