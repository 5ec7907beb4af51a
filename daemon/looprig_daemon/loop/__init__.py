"""The process that answers samples, and does nothing that could wait."""
