"""The tracker's own tracks, with the rows that cannot be believed left out."""
