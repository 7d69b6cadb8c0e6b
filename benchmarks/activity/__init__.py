"""The accuracy and cost of the activity model."""
