package credential

import "context"

type serviceKey struct{}

// WithService tells a token source the base URL of the client that asks, so
// that a sign-in for one host is never handed to another.
func WithService(ctx context.Context, baseURL string) context.Context {
	return context.WithValue(ctx, serviceKey{}, baseURL)
}

// Service returns that base URL, or "" if no client is asking.
func Service(ctx context.Context) string {
	baseURL, _ := ctx.Value(serviceKey{}).(string)
	return baseURL
}
