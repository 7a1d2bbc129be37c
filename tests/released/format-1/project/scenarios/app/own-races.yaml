kind: app
tries: 2
steps:
  - pay
  - deliver: {together: true, copies: 2}
