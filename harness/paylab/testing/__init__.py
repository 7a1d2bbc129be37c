"""paylab under pytest. pytest loads `plugin` in every run, and the rest is imported only when it is used."""
