import gc

from paylab.cli import main

# At Python's 700, the collector takes a fifth of the time that importing the MCP SDK does.
gc.set_threshold(50_000)
main()
