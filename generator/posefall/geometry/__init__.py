"""Poses, cameras, viewpoints, symmetries and convex shapes: arrays in, arrays out."""
