"""Coarrays on shared memory: remote data is reached by plain addresses, and the rest by calls of PRIF."""

PASSES = {
    "offer-halos": "halos:OfferHalosPass",
    "hoist-windows": "hoisting:HoistWindows",
    "allow-spread-images": "spread:AllowSpreadImages",
    "hoist-remote-pointers": "hoisting:HoistRemotePointers",
    "separate-images": "separation:SeparateImages",
    "lower-coarrays": "convert:LowerCoarrays",
}
TRIGGERS = ("coarray.",)
