"""The work, as plain functions that know neither Prefect nor Dask."""
