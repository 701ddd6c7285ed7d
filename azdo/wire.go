package azdo

import (
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// What Azure DevOps sends. Any key may be missing or null.

type wireList[T any] struct{ Value []T }

// wireNumber is sent as a number in some places and as a string in others.
type wireNumber int64

func (n *wireNumber) UnmarshalJSON(data []byte) error {
	value, _ := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	*n = wireNumber(value)
	return nil
}

type wireIdentity struct{ DisplayName string }

// Identity is a person or a service.
type Identity struct {
	DisplayName string `json:"displayName"`
}

func (w wireIdentity) identity() Identity { return Identity{shown(w.DisplayName)} }

func shown(text string) string { return logtext.Field(text) }

// canonical spells a value as the known one that it equals in any letter case.
// An unknown value passes through, with ok false.
func canonical(value string, known []string) (spelt string, ok bool) {
	for _, k := range known {
		if strings.EqualFold(k, value) {
			return k, true
		}
	}
	return shown(value), false
}

func spell(value string, known []string) string {
	spelt, _ := canonical(value, known)
	return spelt
}

// link drops a query that may be a signature.
func link(address string) string {
	u, err := httpx.ParseURL(address)
	if err != nil {
		return ""
	}
	for name := range u.Query() {
		if _, harmless := canonical(name, []string{"format", "$format", "artifactName", "api-version"}); !harmless {
			return httpx.Display(u)
		}
	}
	u.User = nil
	return shown(u.String())
}
