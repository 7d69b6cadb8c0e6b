"""The page, the state and the metrics, over HTTP."""
