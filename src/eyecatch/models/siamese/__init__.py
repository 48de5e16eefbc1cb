"""Text matching: a question and an answer pass through one shared encoder."""
