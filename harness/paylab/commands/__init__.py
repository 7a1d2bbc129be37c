"""The subcommands. Each imports its heavy parts only when it runs, which keeps `--help` quick."""
