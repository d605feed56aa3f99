# conda env create -f environment.yml
# conda activate mammolab
# pip install --no-deps --no-build-isolation -e .
name: mammolab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  # The numbers stored in the notebooks depend on these. Keep constraints.txt in step.
  - ducc0>=0.41,<0.43
  - matplotlib-base=3.11
  - numpy=2.4
  - pandas>=3.0,<3.2
  - pillow>=12,<14
  - pywavelets=1.9
  - scikit-image=0.26
  - scikit-learn=1.9
  - scipy=1.17
  # The rest of the package's needs.
  - beautifulsoup4>=4.13
  - imagecodecs
  - ipyevents
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - lazy_loader
  - numba>=0.62
  - openpyxl
  - pooch
  - pydicom>=3.0.1
  - python-xxhash
  - seaborn-base>=0.13
  - skops>=0.13
  - threadpoolctl
  - tifffile>=2025.1.10
  - tqdm
  # For installing and testing.
  - editables
  - hatchling
  - hypothesis
  - ipympl
  - latex2mathml
  - nbval>=0.11
  - pip
  - pytest
  - pytest-xdist
