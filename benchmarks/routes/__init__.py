"""The accuracy and cost of the route model."""
