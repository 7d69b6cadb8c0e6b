"""The site file: one module for each of its sections."""
