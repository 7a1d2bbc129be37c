steps:
  - call: {faults: [{kind: hold-request, while_held: [lookup, {call: {instance: 2}}]}]}
  - call: {key: second, faults: [{kind: hold-in-provider, while_held: [{call: {key: second}}]}]}
  - call: {key: third, faults: [{kind: hold-response, while_held: [cancel]}]}
  - call: {key: fourth, faults: [{kind: lose-response, while_held: [kill]}]}
  - retry: {key: fourth}
