"""Kinds of picture file that we cannot read, and a way to convert each."""

from pathlib import Path

_WAYS = {
    "camera raw": (
        "dng cr2 cr3 crw nef nrw arw srf sr2 orf rw2 raf pef srw x3f 3fr iiq",
        "develop it to a 16-bit TIFF, as with `darktable-cli IN OUT.tif`",
    ),
    "HEIF": ("heic heif hif", "convert it with `heif-convert IN OUT.png`"),
    "DICOM": ("dcm dicom", "convert it with `dcmj2pnm +on2 IN OUT.png`"),
    "microscope": (
        "nd2 czi lif lsm oib oif oir ims vsi dv zvi dm3 dm4 mrc stk svs ndpi",
        "convert it with Bio-Formats' `bfconvert IN OUT.ome.tif`, or use the napari plug-in",
    ),
    "FITS": ("fits fit fts", "save `astropy.io.fits.getdata(IN)` as .npy"),
    "NIfTI": ("nii", "save `nibabel.load(IN).get_fdata().T` as .npy"),
    "picture": ("gif jp2 j2k jxl psd exr hdr tga xcf", "convert it with `magick IN OUT.tif`"),
    "video": ("mp4 mov avi mkv", "split it with `ffmpeg -i IN frames/%05d.png`"),
}
_BY_SUFFIX = {
    f".{suffix}": f"such {kind} files cannot be read; {way}"
    for kind, (suffixes, way) in _WAYS.items()
    for suffix in suffixes.split()
}


def way_to_convert(path: Path) -> str | None:
    return _BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def is_store(path: Path) -> bool:
    """Whether it is a Zarr store."""
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))
