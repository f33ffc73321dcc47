"""What every layer uses, and what needs none of them."""
