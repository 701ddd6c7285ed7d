package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

// tailLines is the one parameter for which null differs from absent: it means all.
type tailLines int

const allLines = -1

// Names that mean the same. A tool lists one of a group, and takes any.
var synonyms = [][]string{{"buildId", "buildIdOrUrl", "build_id", "buildUrl"}, {"resultFilter", "result"}}

// freeText names the parameters for which "null" and " " are real text to look for.
var freeText = []string{"pattern", "test"}

func (t *tailLines) UnmarshalJSON(data []byte) error {
	var lines int // stays 0 for null
	err := json.Unmarshal(data, &lines)
	if *t = tailLines(lines); lines <= 0 {
		*t = allLines
	}
	return err
}

// decodeArguments stands in for go-sdk's validation, whose messages do not say
// how to fix a call, and which refuses 123 for an id and "5" for a count.
func decodeArguments[In any](data json.RawMessage, schema *jsonschema.Schema) (in In, err error) {
	given := map[string]json.RawMessage{}
	if len(data) > 0 && json.Unmarshal(data, &given) != nil {
		return in, errors.New("the arguments must be a JSON object of named parameters")
	}
	if err := renameSynonyms(given, schema); err != nil {
		return in, err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		property := schema.Properties[name]
		if property == nil {
			return in, unknownParameter(name, schema)
		}
		if isBlank(name, given[name]) {
			delete(given, name)
		} else if given[name], err = coerce(given[name], property); err != nil {
			return in, fmt.Errorf("the parameter %s %w", name, err)
		}
	}
	for _, name := range schema.Required {
		if value, ok := given[name]; !ok || isNull(value) {
			return in, fmt.Errorf("the parameter %s is required. %s", name, schema.Properties[name].Description)
		}
	}
	if data, err = json.Marshal(given); err == nil {
		err = json.Unmarshal(data, &in)
	}
	return in, err
}

func renameSynonyms(given map[string]json.RawMessage, schema *jsonschema.Schema) error {
	for _, group := range synonyms {
		at := slices.IndexFunc(group, func(name string) bool { return schema.Properties[name] != nil })
		for i, name := range group {
			value, ok := given[name]
			if !ok || at < 0 || i == at {
				continue
			}
			delete(given, name)
			switch other, also := given[group[at]]; {
			case !also || isUnset(name, other):
				given[group[at]] = value
			case !isUnset(name, value) && !bytes.Equal(bytes.Trim(other, `"`), bytes.Trim(value, `"`)):
				return fmt.Errorf("%s and %s are one parameter, and differ: give only one", group[at], name)
			}
		}
	}
	return nil
}

func unknownParameter(name string, schema *jsonschema.Schema) error {
	name = logtext.Cut(name, 80)
	if len(schema.PropertyOrder) == 0 {
		return fmt.Errorf("unknown parameter %q: this tool takes none", name)
	}
	return fmt.Errorf("unknown parameter %q: did you mean %q? This tool takes %s",
		name, names.Nearest(name, schema.PropertyOrder), strings.Join(schema.PropertyOrder, ", "))
}

func isNull(value json.RawMessage) bool { return string(bytes.TrimSpace(value)) == "null" }

// isBlank reports text that a model or a form sends for a parameter that it means to leave out.
func isBlank(name string, value json.RawMessage) bool {
	var text string
	if isNull(value) || json.Unmarshal(value, &text) != nil {
		return false
	}
	if slices.Contains(freeText, name) {
		return text == ""
	}
	text = names.Trim(text)
	return text == "" || text == "null"
}

func isUnset(name string, value json.RawMessage) bool { return isNull(value) || isBlank(name, value) }

// coerce converts a value to the schema's type where its meaning is plain.
func coerce(value json.RawMessage, schema *jsonschema.Schema) (json.RawMessage, error) {
	if isNull(value) {
		return value, nil
	}
	text := string(bytes.TrimSpace(value))
	isString := json.Unmarshal(value, &text) == nil
	number, numberErr := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch schema.Type {
	case "string":
		if !isString && numberErr != nil {
			return nil, errors.New("must be a string")
		}
		return json.Marshal(text)
	case "integer":
		if numberErr != nil || number != math.Trunc(number) {
			return nil, errors.New("must be a whole number")
		}
		// Exact for every id that GitHub has, and far from overflowing.
		const largest = 1 << 53
		return json.Marshal(int64(max(min(number, largest), -largest)))
	case "boolean":
		if text = strings.ToLower(strings.TrimSpace(text)); text != "true" && text != "false" {
			return nil, errors.New("must be true or false")
		}
		return json.RawMessage(text), nil
	case "array":
		var items []json.RawMessage
		if json.Unmarshal(value, &items) != nil {
			return nil, errors.New("must be an array")
		}
		for i := range items {
			var err error
			if items[i], err = coerce(items[i], schema.Items); err != nil {
				return nil, fmt.Errorf("has an element that %w", err)
			}
		}
		return json.Marshal(items)
	}
	return value, nil
}
