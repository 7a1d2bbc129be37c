"""PostgreSQL's wire protocol, version 3. The tap reads statements and their outcomes, and never values or rows."""
