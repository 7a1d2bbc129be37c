// pgx's pool and statement cache. A batch pipelines the two entries.
package main

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	tolerance = 5 * time.Minute
	bookEntry = "insert into entries (change, payment, order_id, account, amount) values ($1, $2, $3, $4, $5)"
)

var signs = map[string]int{"payment_intent.succeeded": 1, "refund.created": -1, "refund.failed": 1}

type event struct {
	Type string
	Data struct {
		Object struct {
			ID       string
			Payment  string `json:"payment_intent"`
			Amount   int
			Metadata struct {
				Order *string `json:"order_id"`
			}
		}
	}
}

func isGenuine(body []byte, header string) bool {
	var stamp int64
	if _, err := fmt.Sscanf(header, "t=%d,", &stamp); err != nil || time.Since(time.Unix(stamp, 0)).Abs() > tolerance {
		return false
	}
	mac := hmac.New(sha256.New, []byte(os.Getenv("WEBHOOK_SECRET")))
	fmt.Fprintf(mac, "%d.%s", stamp, body)
	expected := fmt.Appendf(nil, "v1=%x", mac.Sum(nil))
	return slices.ContainsFunc(strings.Split(header, ","), func(part string) bool {
		return hmac.Equal([]byte(part), expected)
	})
}

func isNew(ctx context.Context, tx pgx.Tx, change string) (fresh bool, err error) {
	if os.Args[1] == "sound" {
		tag, err := tx.Exec(ctx, "insert into applied values ($1) on conflict do nothing", change)
		return tag.RowsAffected() == 1, err
	}
	err = tx.QueryRow(ctx, "select not exists (select from entries where change = $1)", change).Scan(&fresh)
	return fresh, err
}

func book(ctx context.Context, pool *pgxpool.Pool, body []byte) error {
	var received event
	if err := json.Unmarshal(body, &received); err != nil || signs[received.Type] == 0 {
		return err
	}
	told := received.Data.Object
	change, payment, credit := received.Type+" "+told.ID, cmp.Or(told.Payment, told.ID), signs[received.Type]*told.Amount
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if fresh, err := isNew(ctx, tx, change); err != nil || !fresh {
			return err
		}
		batch := &pgx.Batch{}
		batch.Queue(bookEntry, change, payment, told.Metadata.Order, "buyer", credit)
		batch.Queue(bookEntry, change, payment, told.Metadata.Order, "shop", -credit)
		return tx.SendBatch(ctx, batch).Close()
	})
}

func main() {
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /webhook", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !isGenuine(body, r.Header.Get("Stripe-Signature")) {
			w.WriteHeader(http.StatusBadRequest)
		} else if err := book(r.Context(), pool, body); err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
