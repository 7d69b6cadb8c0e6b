"""One file for each kind of sink, and the network code that they share."""
