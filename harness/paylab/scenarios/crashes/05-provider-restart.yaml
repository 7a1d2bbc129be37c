name: provider-restart
suite: crashes
asks: The confirmation is lost and the provider restarts, keeping its ledger and keys. Is the retry safe?
steps:
  - call: {faults: [lose-response]}
  - restart: provider
  - retry
