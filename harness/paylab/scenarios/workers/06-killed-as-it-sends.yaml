name: killed-as-it-sends
suite: workers
asks: The app is killed as it sends a mail or a request. Is the payment applied once, and all that is due sent?
steps:
  - open
  - deliver
  - pay
  - deliver: {kill: {at: effect}}
