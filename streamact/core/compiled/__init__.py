"""What compiled code is built with: its decorators and cache, records, and a spatial hash."""
