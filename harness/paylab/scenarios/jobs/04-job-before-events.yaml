name: job-before-events
suite: jobs
asks: The jobs run before the events of a payment come, and again after them. Is it applied once?
steps:
  - open
  - deliver
  - pay
  - job
  - deliver
  - job
