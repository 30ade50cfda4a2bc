"""Other formats, derived from any dataset that the reader opens."""
