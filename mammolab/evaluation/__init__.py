"""Protocols, measures, sweeps, permutation tests and comparisons."""
