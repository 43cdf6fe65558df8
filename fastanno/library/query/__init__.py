"""The parts of a search: keywords, phrases, and limits of date and folder."""
