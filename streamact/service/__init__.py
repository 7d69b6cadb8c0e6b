"""The live service around the engine: sockets, HTTP, and the only wall clock."""
