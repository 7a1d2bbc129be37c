"""The evidence pack: its manifest and archives, and how it is written, verified and merged."""
