"""One module for each kind of `looprig build`, with `add_arguments` and `build(rig, arguments)`."""
