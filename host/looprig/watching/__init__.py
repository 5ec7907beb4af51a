"""Following a live rig: its recent past, and the views of it in a terminal and in PlotJuggler."""
