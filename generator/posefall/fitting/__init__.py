"""Fits models to depth images."""
