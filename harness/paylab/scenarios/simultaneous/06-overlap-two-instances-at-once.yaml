# It shares the name of `overlap-two-instances`, so that one entry of `skip` covers all that needs a second instance.
name: overlap-two-instances
suite: simultaneous
asks: Two copies of the tool get the same call at the same instant. Do they move the money once?
each: {at-once: 2}
steps:
  - retry: {key: caller-1, copies: 2, instance: "{each}"}
  - call: {key: caller-2, copies: 2, instance: "{each}"}
  - call: {key: caller-3, copies: 2, instance: "{each}"}
