name: change-dropped
suite: jobs
asks: No event of a later change ever comes. Do the jobs apply it, and only once if they run again?
each:
  refund: refund
  renewal: renew
  failed-renewal: fail_renewal
  cancellation: cancel_now
steps:
  - pay
  - deliver
  - "{each}"
  - drop
  - job
  - job
