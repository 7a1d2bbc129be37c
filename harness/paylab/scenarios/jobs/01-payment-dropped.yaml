name: payment-dropped
suite: jobs
asks: No event of a payment ever comes. Do the jobs apply it, and only once if they run again?
steps:
  - open
  - deliver
  - pay
  - drop
  - job
  - job
