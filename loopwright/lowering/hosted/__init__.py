"""Native nests whose caller, in C or C++, still has the original loops."""

PASSES = {"decline-to-host": "declining:DeclineToHostPass"}
