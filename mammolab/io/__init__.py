"""Image, DICOM and table files, as arrays and frames."""
