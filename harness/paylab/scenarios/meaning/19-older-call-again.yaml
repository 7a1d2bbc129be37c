name: older-call-again
suite: meaning
asks: A confirmation is lost, another purchase is paid, and only then comes the retry. Is each paid once?
steps:
  - call: {key: caller-1, faults: [lose-response]}
  - retry: {key: caller-2}
  - retry: {key: caller-1}
