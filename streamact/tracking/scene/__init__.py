"""Overlapping cameras, followed as one scene."""
