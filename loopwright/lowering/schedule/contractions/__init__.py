"""The steps of scheduling a contraction."""
