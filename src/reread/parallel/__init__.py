"""One way to spread work, whether over threads, processes or a Dask cluster."""
