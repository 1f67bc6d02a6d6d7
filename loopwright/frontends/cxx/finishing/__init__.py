"""Checks what the lifter assumed of a nest, and gives it its arguments and its precondition."""
