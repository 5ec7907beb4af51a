"""From a user's trajectory to rows at the rig's rate."""
