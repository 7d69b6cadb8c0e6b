"""What the service gives up when frames come faster than its engines take them."""
