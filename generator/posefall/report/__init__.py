"""Pictures for people: labels drawn on frames."""
