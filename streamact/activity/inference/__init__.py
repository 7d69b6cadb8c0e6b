"""The posterior over activity trees, and the sampler that explores it."""
