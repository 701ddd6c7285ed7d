package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// api collects the lines of one package.
type api struct {
	pkg        *types.Package
	deprecated map[token.Pos]bool
	lines      []string
}

func describe(pkg *types.Package, files []*ast.File) string {
	a := &api{pkg: pkg, deprecated: findDeprecated(files)}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			a.add(object, fmt.Sprintf("const %s %s = %s", name, a.typeName(object.Type()), object.Val().ExactString()))
		case *types.Var:
			a.add(object, "var "+name+" "+a.typeName(object.Type()))
		case *types.Func:
			a.add(object, "func "+name+a.typeParams(object.Signature().TypeParams())+a.signature(object))
		case *types.TypeName:
			a.addType(object)
		}
	}
	slices.Sort(a.lines)
	return strings.Join(a.lines, "")
}

func (a *api) add(object types.Object, line string) {
	if a.deprecated[object.Pos()] {
		line += " //deprecated"
	}
	a.lines = append(a.lines, line+"\n")
}

func (a *api) addType(object *types.TypeName) {
	generic := object.Type().(interface{ TypeParams() *types.TypeParamList })
	head := "type " + object.Name() + a.typeParams(generic.TypeParams())
	// An alias has its members listed too: if its target is internal, nothing else records them.
	if object.IsAlias() {
		a.add(object, head+" = "+a.typeName(types.Unalias(object.Type())))
	}
	switch underlying := object.Type().Underlying().(type) {
	case *types.Struct:
		a.add(object, head+" struct")
		a.addFields(head+" struct, ", underlying)
	case *types.Interface:
		a.add(object, head+" interface")
	default:
		a.add(object, head+" "+a.typeName(underlying))
	}

	ofValue := types.NewMethodSet(object.Type())
	for method := range ofValue.Methods() {
		a.addMethod(object.Name(), method.Obj())
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if ofValue.Lookup(a.pkg, method.Obj().Name()) == nil {
			a.addMethod("*"+object.Name(), method.Obj())
		}
	}
}

func (a *api) addMethod(receiver string, method types.Object) {
	if method.Exported() {
		a.add(method, "method ("+receiver+") "+method.Name()+a.signature(method))
	}
}

func (a *api) addFields(prefix string, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		suffix := a.typeName(field.Type())
		if tag, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
			suffix += fmt.Sprintf(" `json:%q`", tag)
		}
		switch {
		case field.Exported() && field.Embedded():
			a.add(field, prefix+"embedded "+suffix)
		case field.Exported():
			a.add(field, prefix+field.Name()+" "+suffix)
		case field.Embedded():
			// An unexported type has no lines of its own, but users reach its fields.
			inner := field.Type()
			if pointer, ok := inner.(*types.Pointer); ok {
				inner = pointer.Elem()
			}
			if promoted, ok := inner.Underlying().(*types.Struct); ok {
				a.addFields(prefix, promoted)
			}
		}
	}
}

func (a *api) signature(function types.Object) string {
	return strings.TrimPrefix(a.typeName(function.Type()), "func")
}

func (a *api) typeName(t types.Type) string {
	return types.TypeString(withoutNames(t), func(pkg *types.Package) string {
		if pkg == a.pkg {
			return ""
		}
		return pkg.Name()
	})
}

// withoutNames drops the names of a function's parameters, which are free to change.
func withoutNames(t types.Type) types.Type {
	if s, ok := t.(*types.Signature); ok {
		return types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return t
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", withoutNames(v.Type())))
	}
	return types.NewTuple(vars...)
}

func (a *api) typeParams(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.Obj().Name()+" "+a.typeName(param.Constraint()))
	}
	return "[" + strings.Join(params, ", ") + "]"
}

var deprecation = regexp.MustCompile(`(^|\n\n)Deprecated: `)

// findDeprecated returns the positions of the names whose comments have such a paragraph.
func findDeprecated(files []*ast.File) map[token.Pos]bool {
	found := map[token.Pos]bool{}
	mark := func(names []*ast.Ident, comments ...*ast.CommentGroup) {
		if slices.ContainsFunc(comments, func(c *ast.CommentGroup) bool { return deprecation.MatchString(c.Text()) }) {
			for _, name := range names {
				found[name.Pos()] = true
			}
		}
	}
	for _, file := range files {
		var group *ast.CommentGroup // of the const, var or type declaration that a spec is in
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				group = node.Doc
			case *ast.ValueSpec:
				mark(node.Names, group, node.Doc, node.Comment)
			case *ast.TypeSpec:
				mark([]*ast.Ident{node.Name}, group, node.Doc, node.Comment)
			case *ast.FuncDecl:
				mark([]*ast.Ident{node.Name}, node.Doc)
			case *ast.Field:
				mark(node.Names, node.Doc, node.Comment)
			}
		}
	}
	return found
}
