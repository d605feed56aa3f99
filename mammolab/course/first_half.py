"""The checks for notebooks 00 to 07. Each gives a hint, or None if the answer is right."""
