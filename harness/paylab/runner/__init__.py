"""Which cases run, in what order, and when one is played again."""
