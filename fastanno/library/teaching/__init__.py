"""`Library.next_to_review`: one word, learned from a person's answers as they come."""
