name: lookup-other
suite: meaning
asks: One intent is paid, and another one's request is lost. Does the lookup tell the two apart?
each:
  key: {key: caller-2, payment: 2, tenant: 1}
  tenant: {key: caller-1, payment: 1, tenant: 2}
steps:
  - call
  - call: &other {key: "{key}", payment: "{payment}", tenant: "{tenant}", faults: [lose-request]}
  - lookup: {<<: *other, faults: []}
  - lookup
