"""Where the engines run: in the service's own process, or in Ray actors."""
