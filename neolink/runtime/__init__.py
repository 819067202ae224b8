"""What all computing runs on: kernels, threads and Dask, progress, memory and safe writes."""
