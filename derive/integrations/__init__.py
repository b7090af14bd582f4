"""Adapters for other libraries: `sklearn`, `boosting`, `optimize` and `dask`."""
