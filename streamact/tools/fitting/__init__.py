"""Fits the activity model to labelled tracks, for `streamact fit` and the defaults alike."""
