name: recovery
suite: subscriptions
asks: A failed renewal is paid at the next try. Is the subscription active again?
steps: [pay, fail_renewal, recover]
meets: [repeats, disorder, failures, forgery]
