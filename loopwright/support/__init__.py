"""Source files, diagnostics and settings. Nothing here imports xDSL, so a cached run starts quickly."""
