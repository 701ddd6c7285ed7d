// Package cache is a disk cache that many processes share, together with
// cooldowns that let only one of them perform an action.
//
// A [Store] is the whole cache, under one size cap. A [Scope] is the part that
// belongs to one credential and is invisible to every other. It holds values,
// which are read whole ([Scope.Get], [Scope.Put]), and bodies, which are
// streamed and fetched once however many callers ask ([Scope.Body]).
//
// No file stays open between calls and an idle Store runs no goroutine, so a
// long-running server never keeps another process out. Stores and Scopes are
// safe for concurrent use.
//
// A fault in the cache, such as a damaged file, a full disk or a suspended
// process that holds a lock, is a miss or an error that matches
// [ErrUnavailable]. Cooldowns fail the other way: when [Store.Claim] cannot be
// sure, it refuses.
//
// Keys and data are stored unencrypted, in files that only their owner can
// read. Keep secrets out of keys.
package cache
