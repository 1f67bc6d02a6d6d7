"""`loopwright tune`: a search among directives for the hottest nests of a program."""
