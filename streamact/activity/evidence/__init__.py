"""What the tracks say about gaits and company: the detectors, and each term's features."""
