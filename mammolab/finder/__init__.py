"""Masses on a whole film: candidates, their ranking, and the FROC curve."""
