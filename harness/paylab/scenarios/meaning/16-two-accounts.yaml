name: two-accounts
suite: meaning
asks: One tenant's request is lost, and another tenant calls before the retry. Is each paid on its own account?
steps:
  - call: {key: caller-1, tenant: 2, faults: [lose-request]}
  - retry: {key: caller-2, tenant: 1}
  - retry: {key: caller-1, tenant: 2}
