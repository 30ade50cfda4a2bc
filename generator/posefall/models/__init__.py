"""Meshes and their materials: loading, units, collision shapes."""
