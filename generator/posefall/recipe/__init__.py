"""Recipes: their typed schema, how files layer, and what is said about mistakes."""
