"""The best tree of a whole recording."""
