"""IR to Fortran source: copies the text of what has not changed, and prints the rest."""
