"""The standard dialects to LLVM IR, and to an object file."""
