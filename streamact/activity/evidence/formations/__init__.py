"""Evidence about arrangements of many people: a file, a mass, a large ring and a trail."""
