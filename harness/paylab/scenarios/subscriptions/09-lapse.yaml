name: lapse
suite: subscriptions
asks: Every try at a renewal fails. Does the subscription end?
steps: [pay, fail_renewal, lapse]
meets: [repeats, disorder, failures, forgery]
