"""The transforms: plain functions on arrays."""
