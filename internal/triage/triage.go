// Package triage reads a window of a repository's runs, and finds the failures that keep coming back.
package triage
