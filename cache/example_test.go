package cache_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/hlx-ci/hlx/cache"
)

// openTemporary keeps the examples out of the user's real cache.
func openTemporary() (store *cache.Store, cleanup func()) {
	dir, err := os.MkdirTemp("", "cache-example")
	if err != nil {
		log.Fatal(err)
	}
	store, err = cache.Open(&cache.Options{Dir: dir, MaxBytes: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	return store, func() {
		store.Close()
		os.RemoveAll(dir)
	}
}

func Example() {
	store, cleanup := openTemporary()
	defer cleanup()
	ctx := context.Background()

	store.Scope("first token").Put("job/42", []byte("failed"), time.Hour)

	entry, ok := store.Scope("first token").Get(ctx, "job/42")
	fmt.Println(string(entry.Value), ok)
	_, ok = store.Scope("second token").Get(ctx, "job/42")
	fmt.Println(ok)
	// Output:
	// failed true
	// false
}

func ExampleScope_Body() {
	store, cleanup := openTemporary()
	defer cleanup()

	download := func(w io.Writer) error {
		fmt.Println("downloading")
		_, err := io.WriteString(w, "error: no space left\n")
		return err
	}
	printLog := func() error {
		body, err := store.Scope("").Body(context.Background(), "job/42/log", time.Hour, download)
		if errors.Is(err, cache.ErrUnavailable) {
			return download(os.Stdout)
		} else if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(os.Stdout, body)
		return err
	}
	for range 2 {
		if err := printLog(); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// downloading
	// error: no space left
	// error: no space left
}

func ExampleStore_Claim() {
	store, cleanup := openTemporary()
	defer cleanup()

	for range 2 {
		won, _, err := store.Claim(context.Background(), "trigger/nightly", 2*time.Minute)
		switch {
		case err != nil:
			fmt.Println("not triggering:", err)
		case won:
			fmt.Println("triggering")
		default:
			fmt.Println("already triggered")
		}
	}
	// Output:
	// triggering
	// already triggered
}
