"""`loopwright explain`: what happened to each nest, as text and as a page."""
