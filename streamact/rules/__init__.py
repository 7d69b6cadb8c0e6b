"""The site's rules: they watch tracks and open events, and raise `alert` events."""
