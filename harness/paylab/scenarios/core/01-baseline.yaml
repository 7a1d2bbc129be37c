name: baseline
suite: core
asks: With no fault, does one call move the money once?
steps:
  - call
