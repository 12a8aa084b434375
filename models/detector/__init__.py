"""How the ball detector is trained: the scenes that it sees, its network, and the recipe."""
