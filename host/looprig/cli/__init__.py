"""What all commands share: parsing, options, reports and errors."""
