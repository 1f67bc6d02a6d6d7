"""What C and C++ source needs in order to be fast under any compiler."""

PASSES = {
    "unroll-packed-triangles": "triangles:UnrollPackedTrianglesPass",
    "spell-vectors": "vectors:SpellVectorsPass",
}
TRIGGERS = ("cxx.rewritten",)
