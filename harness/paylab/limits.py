"""Bounds on input, far above real use. docs/config.md lists them."""

MIB = 1024 * 1024

FILE_BYTES = 1 * MIB
NESTING_DEPTH = 40
YAML_ALIASES = 200
# Counted with aliases expanded, since a few of them can multiply a small file.
YAML_NODES = 200_000
STEPS = 1_000
# Of one target in one case, stdout and stderr together.
TARGET_OUTPUT_BYTES = 16 * MIB
# From one instance of a target.
MCP_MESSAGES = 10_000
REPLY_BYTES = 1 * MIB
# The end of each log is kept in the evidence.
SAVED_LOG_BYTES = 256 * 1024
