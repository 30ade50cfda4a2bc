"""Depth, masks and boxes from geometry alone."""
