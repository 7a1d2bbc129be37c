module shop

go 1.22

require (
	github.com/mattn/go-sqlite3 v1.14.53
	github.com/stripe/stripe-go/v82 v82.5.1
)
