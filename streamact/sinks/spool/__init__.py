"""Undelivered alerts, kept on disk so that they outlive the process."""
