"""The sampler's moves. Each edits the tree and returns its log Hastings ratio."""
