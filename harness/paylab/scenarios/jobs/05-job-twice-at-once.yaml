name: job-twice-at-once
suite: jobs
asks: No event of a payment ever comes, and each job runs twice at the same instant. Is it applied once?
tries: 2
steps:
  - open
  - deliver
  - pay
  - drop
  - job: {copies: 2}
