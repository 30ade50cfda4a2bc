"""The object detector."""
