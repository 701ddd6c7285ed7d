package trx

import (
	"errors"
	"strings"
	"testing"
)

func TestSizeLimit(t *testing.T) {
	text := "<testsuite>" + strings.Repeat(" ", 2*headBytes) + "</testsuite>"
	for limit, want := range map[int]error{10: ErrTooLarge, len(text) - 1: ErrTooLarge, len(text): nil} {
		src := newSource(t.Context(), strings.NewReader(text))
		src.remaining = int64(limit)
		if _, err := readReport(src, nil); !errors.Is(src.explain(err), want) {
			t.Errorf("limit %d: error = %v, want %v", limit, src.explain(err), want)
		}
	}
}

func TestQualify(t *testing.T) {
	for _, tc := range [][3]string{
		{"Shop.Cart", "Adds", "Shop.Cart.Adds"},
		{"Shop.Cart", "Shop.Cart.Adds(n: 1)", "Shop.Cart.Adds(n: 1)"},
		{"Shop.Cart", "Cart.Adds", "Shop.Cart.Adds"},
		{"Cart", "CartIsEmpty", "Cart.CartIsEmpty"},
		{"Cart", "Reads(Cart.Empty)", "Cart.Reads(Cart.Empty)"},
		{"Shop.Cart", "[Cleanup Failure (Shop.Cart.Adds)]", "[Cleanup Failure (Shop.Cart.Adds)]"},
		{"Shop.Cart(1, 2), Shop, Culture=neutral", "Adds", "Shop.Cart(1, 2).Adds"},
		{"adds up", "the cart adds up", "the cart adds up"},
		{"the cart", "adds up", "the cart › adds up"},
		{"e2e/cart.spec.ts", "adds", "e2e/cart.spec.ts › adds"},
		{"shop::cart", "adds", "shop::cart::adds"},
		{"Cart", "", "Cart"},
	} {
		class := withoutAssembly(tc[0])
		if got := qualify(class, separatorAfter(class), tc[1]); got != tc[2] {
			t.Errorf("%q and %q give %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0s", "0.0123456": "12ms", "0,5": "500ms", "1,000.5": "16m40.5s", "1.000,5": "16m40.5s", "2.5e-05": "25µs",
		"": "", "-1": "", "NaN": "", "1e99": "", "soon": "",
	} {
		if got := fromSeconds(text); got != want {
			t.Errorf("fromSeconds(%q) = %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{"00:02:14.3490000": "2m14.349s", "2.01:00:00": "49h0m0s", "": "", "12": ""} {
		if got := fromTimeSpan(text); got != want {
			t.Errorf("fromTimeSpan(%q) = %q, want %q", text, got, want)
		}
	}
}
