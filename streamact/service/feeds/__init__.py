"""What the service knows of each feed: its cameras, their senders, and its open events."""
