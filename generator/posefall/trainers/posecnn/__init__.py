"""PoseCNN: labels, votes for centres, and a rotation for each centre."""
