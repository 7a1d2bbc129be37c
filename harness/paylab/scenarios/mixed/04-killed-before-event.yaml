name: killed-before-event
suite: mixed
asks: The target is killed after the commit, and hears of it first from the event. Does the retry move the money again?
steps:
  - call: {faults: [{kind: lose-response, while_held: [kill]}]}
  - deliver
  - retry
