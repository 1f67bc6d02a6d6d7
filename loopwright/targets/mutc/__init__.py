"""muTC, in the spelling of SL."""
