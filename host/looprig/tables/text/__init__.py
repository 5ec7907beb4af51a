"""Tables that are text: finding their layout, and reading their rows."""
