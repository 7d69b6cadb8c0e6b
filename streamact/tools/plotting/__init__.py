"""Pictures of recordings and route models. Needs the `plot` extra."""
