name: period-end-dropped
suite: jobs
asks: A subscription is cancelled for the period's end, and no event tells of that end. Do the jobs end it?
steps:
  - pay
  - deliver
  - cancel_at_period_end
  - deliver
  - job
  - renew
  - drop
  - job
