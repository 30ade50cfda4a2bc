"""Labels a video of a still scene, from rough poses in its first frame."""
