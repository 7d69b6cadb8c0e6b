"""The records, limits and errors that every layer shares."""
