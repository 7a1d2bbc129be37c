name: killed-request-lands
suite: crashes
asks: The tool is killed while its request is on the way, and the request still arrives. Is the retry safe?
steps:
  - call: {faults: [{kind: hold-request, while_held: [kill]}]}
  - retry
