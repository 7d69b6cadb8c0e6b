"""Routes as switching vector fields, after Nascimento et al. docs/routes.md states the model."""
