name: failed-renewal
suite: subscriptions
asks: A renewal's charge fails. Is the subscription past due?
steps: [pay, fail_renewal]
meets: [repeats, disorder, failures, forgery]
