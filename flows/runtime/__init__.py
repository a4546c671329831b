"""What flows run on: the Prefect server, the Dask cluster, and the `stage` decorator."""
