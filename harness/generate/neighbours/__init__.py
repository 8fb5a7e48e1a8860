"""The ways to vary a given program in one named respect, such as the kind of a location or the form of a loop."""
