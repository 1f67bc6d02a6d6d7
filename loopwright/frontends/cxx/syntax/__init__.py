"""libclang's tree and types, and what they show of one function."""
