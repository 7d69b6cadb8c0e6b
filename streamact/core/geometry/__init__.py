"""Homographies, and the polygons and segments that zones and lines are."""
