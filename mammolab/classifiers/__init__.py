"""The classifiers of both papers, and of the lesion model."""
