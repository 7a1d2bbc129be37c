name: job-on-two-orders
suite: jobs
asks: The events of two payments never come. Do the jobs apply both?
steps:
  - open
  - open: {order: 2}
  - deliver
  - pay
  - pay: {order: 2}
  - drop
  - job
