"""From a recipe and a scene number to a scene as plain data."""
