"""What the tap understands of the bytes on a hop, in a folder for each protocol."""
