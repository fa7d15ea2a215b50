"""Qt widgets. They show a view and post events, and hold no rules."""
