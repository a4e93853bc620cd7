"""The iterative backend: textbook algorithms on the same programs, each with a trace."""
