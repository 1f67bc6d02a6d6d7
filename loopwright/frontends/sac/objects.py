"""Works out which variables each call may change, through reference parameters and global objects."""

from __future__ import annotations

from collections import defaultdict

from loopwright.frontends.sac import nodes


def note_changes(modules: list[nodes.Module]) -> None:
    """Sets `Function.objects` and `Call.changes`. Calls are told apart by name and arity, not by type."""
    own = [each for each in modules if not each.is_library]
    functions = [function for each in own for listed in each.functions.values() for function in listed]
    objects = {name: kind for each in own for name, (kind, _) in each.objects.items()}
    if not objects and not any(each.references for each in functions):
        return
    by_name: dict[tuple[str, int], list[nodes.Function]] = defaultdict(list)
    for module in own:
        for name, listed in module.functions.items():
            for function in listed:
                by_name[name, len(function.parameters)].append(function)
    calls = {each: _calls_in(each) for each in functions}
    used = {each: {name for name in nodes.names_in(each) if name in objects} - _parameters(each) for each in functions}
    is_growing = True
    while is_growing:
        is_growing = False
        for function, names in used.items():
            count = len(names)
            names.update(
                *(used[callee] for call in calls[function] for callee in by_name[call.name, len(call.arguments)])
            )
            is_growing |= len(names) > count
    for function, names in used.items():
        function.objects = [(kind, name) for name, kind in objects.items() if name in names]
    for call in (each for listed in calls.values() for each in listed):
        call.changes = tuple(
            {name: None for callee in by_name[call.name, len(call.arguments)] for name in _changed(call, callee)}
        )


def _calls_in(function: nodes.Function) -> list[nodes.Call]:
    return [each for each in nodes.walk(function) if isinstance(each, nodes.Call)]


def _parameters(function: nodes.Function) -> set[str]:
    return {name for _, name in function.parameters}


def _changed(call: nodes.Call, callee: nodes.Function) -> list[str]:
    given = [call.arguments[position] for position in callee.references]
    return [*(each.name for each in given if isinstance(each, nodes.Name)), *(name for _, name in callee.objects)]
