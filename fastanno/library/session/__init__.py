"""What `fastanno review` asks of a library, from one click to the next."""
