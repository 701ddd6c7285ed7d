package mcpserver

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
)

type schemaFunc = func() *jsonschema.Schema

// schemaOf panics only on a mistake in a tool's own types, which any test finds.
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[helix.Filter]():       {Type: "string", Enum: []any{helix.FilterFailed, helix.FilterPassed, helix.FilterAll}},
		reflect.TypeFor[ghactions.Nullable](): {Types: []string{"string", "null"}},
	}})
	if err != nil {
		panic(err)
	}
	return schema
}

// inputSchemaOf gives each parameter one type, since Gemini and Cursor refuse a tool
// that lists several. decodeArguments accepts more than the schema says.
func inputSchemaOf[T any]() *jsonschema.Schema {
	schema := schemaOf[T]()
	dropNullTypes(schema)
	return schema
}

// dropNullTypes undoes the ["null", T] that is inferred for a pointer or a slice.
func dropNullTypes(schema *jsonschema.Schema) {
	for _, kind := range schema.Types {
		if kind != "null" {
			schema.Type = kind
		}
	}
	schema.Types = nil
	for _, property := range schema.Properties {
		dropNullTypes(property)
	}
	if schema.Items != nil {
		dropNullTypes(schema.Items)
	}
}
