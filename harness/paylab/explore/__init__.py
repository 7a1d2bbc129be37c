"""Searches for failing schedules of faults. Each schedule is an ordinary scenario, played and judged as any other."""
