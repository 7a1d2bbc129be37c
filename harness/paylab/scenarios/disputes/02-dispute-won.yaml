name: dispute-won
suite: disputes
asks: A dispute is won. Is the order as it was before?
steps: [pay, dispute, win_dispute]
meets: [repeats, disorder, failures, forgery]
