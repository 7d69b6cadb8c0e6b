"""Commands that run or talk to the live service."""
