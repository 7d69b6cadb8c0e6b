"""From a tracker's boxes, classes and units to metres on the ground."""
