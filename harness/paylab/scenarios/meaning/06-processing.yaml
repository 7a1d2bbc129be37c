name: processing
suite: meaning
asks: The provider answers that it is still processing, and decides later. Does the tool wait with its final word?
# The provider keeps a subscription unpaid while its payment is processing, and Stripe may not.
operations: [charge, refund]
each: {succeeds: succeeded, fails: failed}
steps:
  - call: {faults: [processing]}
  - resolve: "{each}"
  - retry
