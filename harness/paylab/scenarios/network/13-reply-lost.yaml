name: reply-lost
suite: network
asks: The tool succeeds, and its reply is lost on the way to the caller. Is the retry safe?
steps:
  - call: {faults: [lose-reply]}
  - retry
