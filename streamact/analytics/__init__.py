"""Figures about what has happened: counts, visits, history and the report."""
