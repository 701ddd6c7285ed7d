// Package lists has the few operations on slices that the standard library lacks. None changes its input.
package lists

import "slices"

// Map returns nil for an empty list.
func Map[In, Out any](all []In, convert func(In) Out) (converted []Out) {
	for _, item := range all {
		converted = append(converted, convert(item))
	}
	return converted
}

// Keep returns the items that are wanted.
func Keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}

// Count returns how many items are wanted.
func Count[T any](all []T, wanted func(T) bool) (n int) {
	for _, item := range all {
		if wanted(item) {
			n++
		}
	}
	return n
}

// First returns at most so many items.
func First[T any](all []T, most int) []T { return all[:min(len(all), most)] }

// AppendNew appends those of more that all does not have yet.
func AppendNew[T comparable](all []T, more ...T) []T {
	for _, one := range more {
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}
