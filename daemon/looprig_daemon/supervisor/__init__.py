"""The process that serves clients, keeps the disk, and watches the loop."""
