"""Turns the frames that a tracker really sends into the clean sightings that the models read."""
