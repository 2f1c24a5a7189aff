"""For type checkers. tools/write_key_files.py writes this file from the table of config keys."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict


class FdkKeywords(TypedDict, total=False):
    flats_over_time: Literal["mean", "interpolate"]
    white_level: Literal["auto"] | float | Mapping[str, Any] | None
    crop: Mapping[str, Any] | None
    binning: int
    redundancy: Literal["auto", "full", "short", "offset"]
    bad_pixels: Literal["stuck"] | bool
    outliers: Literal["off", False] | Mapping[str, Any]
    least_counts: float
    rings: int
    stripes: bool
    paganin: Literal["off", False] | Mapping[str, Any]
    beam_hardening: Literal["off", False] | Literal["auto", "uniform"] | Sequence[float]
    metal: Literal["auto"] | Literal["off", False] | float
    sample_diameter_mm: float | None
    truncation: Literal["auto", "extend", "none"]
    mask: bool
    voxel_mean: bool
    filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann", "none"]
    cutoff: float
    device: Literal["auto", "cpu", "cuda"] | Sequence[int]
    kernel: Literal["tiles", "blocks", "flat"]
    writes: Literal["partitioned", "atomic"]
    sampling: Literal["auto", "packed", "bilinear", "exact", "strips", "gridding", "upright"]
    threads: Literal["auto"] | int


class BackprojectKeywords(TypedDict, total=False):
    device: Literal["auto", "cpu", "cuda"] | Sequence[int]
    kernel: Literal["tiles", "blocks", "flat"]
    writes: Literal["partitioned", "atomic"]
    sampling: Literal["auto", "packed", "bilinear", "exact", "strips", "gridding", "upright"]
    threads: Literal["auto"] | int


class IterativeKeywords(TypedDict, total=False):
    flats_over_time: Literal["mean", "interpolate"]
    white_level: Literal["auto"] | float | Mapping[str, Any] | None
    crop: Mapping[str, Any] | None
    binning: int
    redundancy: Literal["auto", "full", "short", "offset"]
    bad_pixels: Literal["stuck"] | bool
    outliers: Literal["off", False] | Mapping[str, Any]
    least_counts: float
    rings: int
    stripes: bool
    paganin: Literal["off", False] | Mapping[str, Any]
    beam_hardening: Literal["off", False] | Literal["auto", "uniform"] | Sequence[float]
    metal: Literal["auto"] | Literal["off", False] | float
    sample_diameter_mm: float | None
    truncation: Literal["auto", "extend", "none"]
    mask: bool
    strength: float
    passes: Literal["auto"] | int
    nonnegative: bool
    upper_per_mm: float | None
    device: Literal["auto", "cpu", "cuda"] | Sequence[int]
    kernel: Literal["tiles", "blocks", "flat"]
    sampling: Literal["auto", "packed", "bilinear", "exact", "strips", "gridding", "upright"]
    gpu_memory: Literal["auto"] | str | float
    host_memory: Literal["auto"] | str | float
    threads: Literal["auto"] | int


class XrayTransformKeywords(TypedDict, total=False):
    device: Literal["auto", "cpu", "cuda"] | Sequence[int]
    kernel: Literal["tiles", "blocks", "flat"]
    sampling: Literal["auto", "packed", "bilinear", "exact", "strips", "gridding", "upright"]
    gpu_memory: Literal["auto"] | str | float
    host_memory: Literal["auto"] | str | float
    threads: Literal["auto"] | int


class FbpKeywords(TypedDict, total=False):
    redundancy: Literal["auto", "full", "short", "offset"]
    mask: bool
    voxel_mean: bool
    filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann", "none"]
    cutoff: float
    device: Literal["auto", "cpu", "cuda"] | Sequence[int]
    gpu_memory: Literal["auto"] | str | float
    host_memory: Literal["auto"] | str | float
    threads: Literal["auto"] | int
