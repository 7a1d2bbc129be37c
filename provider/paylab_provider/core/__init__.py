"""Accounts, payments, movements, stored answers and faults, in the words of no particular provider."""
