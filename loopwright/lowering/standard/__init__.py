"""Core `prog` to the standard dialects."""

PASSES: dict[str, str] = {
    "convert-prog-to-standard": "convert:ConvertProgToStandard",
    "convert-affine-to-scf": "affine:ConvertAffineToScf",
}
