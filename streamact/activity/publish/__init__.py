"""Turns what the models believe into steady events."""
