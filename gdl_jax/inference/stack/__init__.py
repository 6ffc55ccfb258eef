"""What the planes of a stack share: one noise model, and what they show in common."""
