// A sound webhook handler on stripe-go. The SDK refuses an event of another API release, and so does this app.
package main

import (
	"database/sql"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stripe/stripe-go/v82"
	"github.com/stripe/stripe-go/v82/webhook"
)

const maxBodyBytes = 1 << 20

// Each write is one statement that is keyed by the object's id, so neither repeats nor order matter.
func store(db *sql.DB, event stripe.Event) error {
	switch event.Type {
	case stripe.EventTypePaymentIntentSucceeded:
		var payment stripe.PaymentIntent
		if err := json.Unmarshal(event.Data.Raw, &payment); err != nil {
			return err
		}
		_, err := db.Exec("insert or ignore into payments values (?, ?, ?)",
			payment.ID, payment.Metadata["order_id"], payment.AmountReceived)
		return err
	case stripe.EventTypeRefundCreated, stripe.EventTypeRefundFailed:
		var refund stripe.Refund
		if err := json.Unmarshal(event.Data.Raw, &refund); err != nil {
			return err
		}
		_, err := db.Exec(
			"insert into refunds values (?, ?, ?, ?) on conflict (id) do update set failed = failed or excluded.failed",
			refund.ID, refund.PaymentIntent.ID, refund.Amount, refund.Status == stripe.RefundStatusFailed)
		return err
	}
	return nil
}

func main() {
	db, err := sql.Open("sqlite3", os.Getenv("DB"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /webhook", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		event, err := webhook.ConstructEvent(body, r.Header.Get("Stripe-Signature"), os.Getenv("SECRET"))
		if err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		if err := store(db, event); err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
