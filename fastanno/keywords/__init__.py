"""What a word is, and which keywords a photo has. No files."""
