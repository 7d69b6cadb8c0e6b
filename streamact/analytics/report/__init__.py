"""One page of figures and pictures about the people who were seen."""
