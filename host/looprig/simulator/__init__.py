"""The simulated board: a serial device with firmware and a plant behind it."""
