"""Runs jobs in worker processes, so that the caller never imports Blender."""
