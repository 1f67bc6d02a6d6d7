"""What the grammar's rules for program units and specifications build."""

from __future__ import annotations

from collections.abc import Container
from string import ascii_lowercase

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar.arguments import expect, placed, plain
from loopwright.frontends.fortran.syntax.grammar.build_types import (
    INTRINSIC_TYPES,
    LooseType,
    as_length,
    as_type,
    build_derived_type_spec,
    build_intrinsic_type,
    build_sized_type,
)
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nodes import Attribute, Entity, Expression, Item, Name, TypeSpec

_ACCESS = frozenset(["public", "private"])
_OF_TYPES = _ACCESS | {"abstract", "extends", "bind"}
_OF_BINDINGS = frozenset(["deferred", "non_overridable", "nopass", "pass"])
_OF_PROCEDURES = _ACCESS | _OF_BINDINGS | {"bind", "intent", "optional", "pointer", "protected", "save", "volatile"}
_NOT_OF_DATA = _OF_BINDINGS | {"abstract", "extends"}


# Units


def build_submodule(ancestor: Name, parent: Name | None, name: Name) -> Item:
    return nodes.Submodule(name, ancestor, parent)


def build_block_data(name: Name | None) -> Item:
    return nodes.BlockData(name or Name("", ""))


def _dummies(arguments: list[Expression] | None) -> list[Name | nodes.Star]:
    return [each if isinstance(each, nodes.Star) else expect(each, Name, "a name") for each in arguments or ()]


def _suffixes(suffixes: list[Name | Attribute]) -> tuple[Name | None, Attribute | None]:
    results = [each for each in suffixes if isinstance(each, Name)]
    binds = [each for each in suffixes if isinstance(each, Attribute)]
    if repeated := [*results[1:], *binds[1:]]:
        raise Malformed(repeated[0].start, "this clause is given twice")
    return next(iter(results), None), next(iter(binds), None)


def build_subprogram(
    prefixes: list[str | TypeSpec],
    kind: str,
    name: Name,
    arguments: list[Expression] | None,
    suffixes: list[Name | Attribute],
) -> Item:
    types = [each for each in prefixes if isinstance(each, TypeSpec)]
    result, bind = _suffixes(suffixes)
    if kind == "function" and arguments is None:
        raise Malformed(name.end, "a function needs an argument list, even an empty one")
    if kind == "function" and len(types) > 1:
        raise Malformed(types[1].start, "a function has one type")
    if kind != "function" and (extra := types[0] if types else result):
        raise Malformed(extra.start, "a subroutine has no result")
    words = [each for each in prefixes if isinstance(each, str)]
    return nodes.Subprogram(name, kind, _dummies(arguments), words, next(iter(types), None), result, bind)


def build_entry(name: Name, arguments: list[Expression] | None, suffixes: list[Name | Attribute]) -> Item:
    return nodes.Entry(name, _dummies(arguments), *_suffixes(suffixes))


# Attributes and entities


def _bounds(arguments: list[Expression] | None) -> list[nodes.Bounds] | None:
    def bound(argument: Expression) -> nodes.Bounds:
        match argument:
            case nodes.Range(lower, upper, None) if lower is not None or upper is None:
                return nodes.Bounds(lower, upper)
            case nodes.Range():
                raise Malformed(argument.start, "expected bounds, such as 'n', '0:n', '0:' or ':'")
            case nodes.Star() | nodes.AssumedRank():
                return nodes.Bounds(None, argument)
        return nodes.Bounds(None, plain(argument))

    return None if arguments is None else [placed(bound(argument), argument) for argument in arguments]


def build_intent_attribute(intent: str) -> Attribute:
    return Attribute("intent", intent.replace(" ", ""))


def build_named_attribute(word: str, name: Name) -> Attribute:
    return Attribute(word, name.name)


def build_dimension_attribute(arguments: list[Expression]) -> Attribute:
    return Attribute("dimension", dimensions=_bounds(arguments))


def build_codimension_attribute(arguments: list[Expression]) -> Attribute:
    return Attribute("codimension", dimensions=_bounds(arguments))


def build_bind(language: Name, keyword: Name | None, binding: Expression | None) -> Attribute:
    for found, expected in ((language, "c"), (keyword, "name")):
        if found is not None and found.name != expected:
            raise Malformed(found.start, f"expected '{expected}'")
    return Attribute("bind", binding=binding)


def _attributes(attributes: list[Attribute] | None, allowed: Container[str]) -> list[Attribute]:
    seen = set()
    for each in attributes or ():
        if each.name not in allowed:
            raise Malformed(each.start, f"the attribute '{each.name}' is not allowed here")
        if each.name in seen:
            raise Malformed(each.start, f"the attribute '{each.name}' is given twice")
        seen.add(each.name)
    return attributes or []


def build_entity(
    name: Name,
    dimensions: list[Expression] | None = None,
    codimensions: list[Expression] | None = None,
    length: Expression | None = None,
) -> Entity:
    return Entity(name, _bounds(dimensions), _bounds(codimensions), as_length(length) if length else None)


def build_common_entity(name: Name) -> Entity:
    return Entity(placed(Name(f"/{name.name}/", f"/{name.spelling}/"), name))


def build_initialised(entity: Entity, value: Expression) -> Entity:
    entity.initial = value
    return entity


def build_pointing(entity: Entity, target: Expression) -> Entity:
    entity.initial, entity.points = target, True
    return entity


def build_with_values(entity: Entity, values: list[nodes.DataValue]) -> Entity:
    entity.values = values
    return entity


def _unshaped(entities: list[Entity]) -> list[Entity]:
    for each in entities:
        if each.dimensions or each.codimensions or each.length or each.values:
            raise Malformed(each.name.end, f"'{each.name.spelling}' cannot have a shape or length here")
    return entities


# Specifications


def build_type_declaration(kind: TypeSpec, attributes: list[Attribute], entities: list[Entity]) -> Item:
    allowed = {each.name for each in attributes} - _NOT_OF_DATA
    return nodes.TypeDeclaration(kind, _attributes(attributes, allowed), entities)


def build_old_type_declaration(kind: TypeSpec, entities: list[Entity]) -> Item:
    for each in entities:
        if each.initial is not None:
            raise Malformed(each.start, "a declaration with an initial value needs '::'")
    return nodes.TypeDeclaration(kind, [], entities)


def build_attribute_statement(attribute: Attribute, entities: list[Entity]) -> Item:
    if attribute.name not in ("dimension", "codimension", "allocatable", "pointer", "target"):
        _unshaped(entities)
    for each in entities:
        if (attribute.name, None) in (("dimension", each.dimensions), ("codimension", each.codimensions)):
            raise Malformed(each.end, f"expected the bounds of '{each.name.spelling}'")
        is_generic = each.name.name.endswith(")")
        if is_generic and attribute.name not in _ACCESS:
            raise Malformed(each.start, "expected a name")
    return nodes.AttributeStatement(attribute, entities)


def build_lone_attribute(word: str) -> Item:
    return nodes.AttributeStatement(Attribute(word), [])


def build_parameter_statement(entities: list[Entity]) -> Item:
    for each in _unshaped(entities):
        if each.initial is None or each.points:
            raise Malformed(each.name.end, "expected '=' and a value")
    return nodes.AttributeStatement(placed(Attribute("parameter"), entities[0]), entities)


def build_cray_pointer(pairs: list[list[Entity]]) -> Item:
    for pair in pairs:
        if len(pair) != 2:
            raise Malformed(pair[0].start, "expected a pointer and its pointee")
    return nodes.CrayPointer([each for pair in pairs for each in pair])


def _interface_or_type(given: LooseType | None) -> Name | TypeSpec | None:
    match given:
        case nodes.Apply(Name("type"), [inner]):
            return as_type(inner)
        case Name(name) if name not in INTRINSIC_TYPES:
            return given
    return as_type(given) if given else None


def build_procedure_declaration(
    interface: LooseType | None, attributes: list[Attribute] | None, entities: list[Entity]
) -> Item:
    for each in entities:
        if each.initial is not None and (attributes is None or not each.points):
            raise Malformed(each.name.end, "expected '::' before the names, and '=>' before a target")
    return nodes.ProcedureDeclaration(
        _interface_or_type(interface), _attributes(attributes, _OF_PROCEDURES), _unshaped(entities)
    )


def build_module_procedure(entities: list[Entity]) -> Item:
    for each in _unshaped(entities):
        if each.initial is not None:
            raise Malformed(each.name.end, "expected only names")
    return nodes.ProcedureDeclaration(None, [placed(Attribute("module"), entities[0])], entities)


def build_generic(attributes: list[Attribute], name: Name, specifics: list[Name]) -> Item:
    return nodes.Generic(_attributes(attributes, _ACCESS), name, specifics)


def build_rename(local: Name, original: Name | None) -> nodes.Rename:
    return nodes.Rename(local, original or local)


def build_use(nature: str | None, module: Name, renames: list[nodes.Rename] | None) -> Item:
    for each in renames or ():
        if each.local is each.original:
            raise Malformed(each.end, "expected '=>', or 'only:' before the names")
    return nodes.Use(module, nature, False, renames or [])


def build_use_only(nature: str | None, module: Name, names: list[nodes.Rename] | None) -> Item:
    return nodes.Use(module, nature, True, names or [])


def build_import_names(names: list[Name] | None) -> Item:
    return nodes.Import(None, names or [])


def build_import_mode(mode: str, names: list[Name] | None) -> Item:
    if names and mode != "only":
        raise Malformed(names[0].start, f"'import, {mode}' takes no names")
    return nodes.Import(mode, names or [])


def build_implicit_none(arguments: list[Expression] | None) -> Item:
    names = [expect(each, Name, "'type' or 'external'") for each in arguments or ()]
    for name in names:
        if name.name not in ("type", "external"):
            raise Malformed(name.start, "expected 'type' or 'external'")
    return nodes.Implicit([], [name.name for name in names] or ["type"])


def build_implicit(rules: list[nodes.ImplicitRule]) -> Item:
    return nodes.Implicit(rules, [])


def _implicit_rule(kind: TypeSpec, ranges: list[Expression]) -> nodes.ImplicitRule:
    letters = ""
    for each in ranges:
        match each:
            case Name(letter) if len(letter) == 1:
                letters += letter
            case nodes.Binary("-", Name(first), Name(last)) if len(first + last) == 2 and first <= last:
                letters += "".join(letter for letter in ascii_lowercase if first <= letter <= last)
            case _:
                raise Malformed(each.start, "expected a letter, or a range such as 'a-h'")
    return nodes.ImplicitRule(placed(kind, ranges[0]), letters)


def build_implicit_intrinsic(word: str, first: list[Expression], second: list[Expression] | None) -> nodes.ImplicitRule:
    return _implicit_rule(build_intrinsic_type(word, first if second else None), second or first)


def build_implicit_sized(word: str, length: Expression, ranges: list[Expression]) -> nodes.ImplicitRule:
    return _implicit_rule(build_sized_type(word, length), ranges)


def build_implicit_derived(word: str, inner: LooseType, ranges: list[Expression]) -> nodes.ImplicitRule:
    return _implicit_rule(build_derived_type_spec(word, inner), ranges)


def build_first_group(name: Name | None, member: Entity) -> list[nodes.Group]:
    return build_next_group([], name, member)


def build_next_group(groups: list[nodes.Group], name: Name | None, member: Entity) -> list[nodes.Group]:
    groups.append(placed(nodes.Group(name, [member]), name or member))
    return groups


def build_group_member(groups: list[nodes.Group], member: Entity) -> list[nodes.Group]:
    groups[-1].entities.append(member)
    return groups


def build_namelist(groups: list[nodes.Group]) -> Item:
    for group in groups:
        if group.name is None:
            raise Malformed(group.start, "expected the group's name between slashes")
        _unshaped(group.entities)
    return nodes.Namelist(groups)


def build_equivalence_set(objects: list[Expression]) -> nodes.EquivalenceSet:
    if len(objects) < 2:
        raise Malformed(objects[0].end, "expected at least two variables")
    return nodes.EquivalenceSet(objects)


def build_derived_type(attributes: list[Attribute] | None, name: Name, parameters: list[Name] | None) -> Item:
    return nodes.DerivedType(name, _attributes(attributes, _OF_TYPES), parameters or [])


def build_enum(bind: Attribute) -> Item:
    return nodes.Enum()


def build_enumerator(entities: list[Entity]) -> Item:
    return nodes.Enumerator(_unshaped(entities))


def build_interface(name: Name | None) -> Item:
    return nodes.Interface(name, False)


def build_abstract_interface() -> Item:
    return nodes.Interface(None, True)
