"""Finds a camera's mapping from pixels to metres."""
