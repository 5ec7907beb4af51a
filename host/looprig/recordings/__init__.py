"""Reading, listing, exporting and replaying what the daemon recorded."""
