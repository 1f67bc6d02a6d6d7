"""Takes out of loops what they never change."""

PASSES = {"hoist-descriptors": "descriptors:HoistDescriptorsPass"}
