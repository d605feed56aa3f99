"""The tables of the two papers: what they report, beside what we measure."""

from . import beura, ganesan

__all__ = ["beura", "ganesan"]
