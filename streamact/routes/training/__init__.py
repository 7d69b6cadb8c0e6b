"""Fits a route model to a site's tracks."""
