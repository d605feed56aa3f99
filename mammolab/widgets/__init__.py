"""Live views: controls and wiring, no science."""
