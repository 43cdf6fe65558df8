"""Following pictures through moves, copies and edits, and turning what their sources say into statements."""
