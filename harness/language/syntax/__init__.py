"""The text of a program: its grammar, its parser and its printer."""
