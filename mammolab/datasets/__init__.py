"""Image files, public data sets, your own images and phantoms."""
