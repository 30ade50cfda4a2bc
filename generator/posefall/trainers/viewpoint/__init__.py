"""The viewpoint estimator."""
