"""What a design of your own may import."""
