"""A plausible mistake for each exercise, as a change to its solution: (old text, new text)."""
