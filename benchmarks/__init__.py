"""Run each as `python -m benchmarks.NAME`."""

import os

# Idle worker threads spin, which would be counted against scikit-learn and LAPACK as CPU time.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
