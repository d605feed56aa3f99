"""The checks for notebooks 08 to 15. Each gives a hint, or None if the answer is right."""
