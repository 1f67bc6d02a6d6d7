"""The images of a coarray program: processes that share all their memory. `docs/images.md` describes them."""
