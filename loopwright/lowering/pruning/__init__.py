"""Takes out what can never run, before any later stage spends time on it or is hindered by it."""

PASSES = {"drop-settled-branches": "branches:DropSettledBranchesPass"}
