"""The service: a real-time loop process, and the supervisor that stands before it."""
