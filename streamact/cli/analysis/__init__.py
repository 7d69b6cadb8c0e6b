"""Commands that work on files of tracks."""
