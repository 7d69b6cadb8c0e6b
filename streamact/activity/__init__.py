"""Activity trees after Brau et al. (2016), for a stream. docs/models.md states the model."""
