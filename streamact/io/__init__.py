"""From files and live messages to frames, and from results to files."""
