name: calls-at-once
suite: simultaneous
asks: Copies of a call arrive at the same instant, at one instance or at two. Do they move the money once?
each: {one-instance: 1, two-instances: 2}
steps:
  - retry: {key: caller-1, copies: 3, instance: "{each}"}
  - call: {key: caller-2, copies: 3, instance: "{each}"}
  - call: {key: caller-3, copies: 3, instance: "{each}"}
  - call: {key: caller-4, copies: 3, instance: "{each}"}
  - call: {key: caller-5, copies: 3, instance: "{each}"}
