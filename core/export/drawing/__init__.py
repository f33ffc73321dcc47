"""What every picture of a tree shares: its cards, their colours, and where they go."""
