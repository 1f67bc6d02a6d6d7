"""SaC to `withloop` and `prog`: functions are specialised for the ranks and shapes of their arguments."""
