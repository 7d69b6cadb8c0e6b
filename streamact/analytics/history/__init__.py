"""What a service remembers, in one SQLite file: events, clips, counts, visits and a heat map."""
