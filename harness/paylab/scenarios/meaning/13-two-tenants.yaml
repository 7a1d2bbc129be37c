name: two-tenants
suite: meaning
asks: Two tenants happen to use the same key. Is each one's purchase paid?
steps:
  - retry: {tenant: 1}
  - retry: {tenant: 2}
