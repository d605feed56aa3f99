"""The course as it is handed out: its copies, its saved pictures, and its exercises' checks."""
