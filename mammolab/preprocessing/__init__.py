"""From film to breast or window: plain functions on arrays."""
