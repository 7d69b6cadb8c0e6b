"""Finds routes in tracks that have no labels."""
