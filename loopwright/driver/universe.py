"""The entry point through which `xdsl-opt` loads our dialects and passes."""

from xdsl.universe import Universe

from loopwright.driver.registry import own_dialects, own_passes

UNIVERSE = Universe(all_dialects=own_dialects(), all_passes=own_passes())
