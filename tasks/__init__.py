"""Prefect tasks: retries and artifacts around the pipeline's functions."""
