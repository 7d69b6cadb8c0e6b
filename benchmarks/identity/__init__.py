"""The accuracy and cost of following people through broken ids."""
