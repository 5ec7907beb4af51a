"""Controllers, the runtime that steps them, learning, planning and plants."""
