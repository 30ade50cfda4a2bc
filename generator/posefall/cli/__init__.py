"""The command line: thin calls into the Python API."""
