"""Making trees: the pure unfold, its fused equal, and refitting."""
