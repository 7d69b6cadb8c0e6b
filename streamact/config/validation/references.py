"""Checks what rules name elsewhere in the site file, and spells it as it is defined there."""

from collections.abc import Iterable, Mapping, Sequence

from streamact.config.feeds import FeedSettings
from streamact.config.grammar import Grammar, is_gathering, labels
from streamact.config.rules import PERSON, Line, Rule, Zone
from streamact.config.validation.mistakes import likely_fix


def resolved(
    rules: Iterable[Rule],
    zones: Sequence[Zone],
    lines: Sequence[Line],
    grammar: Grammar,
    feeds: Mapping[str, FeedSettings],
    has_timezone: bool,
) -> tuple[Rule, ...]:
    defined = {
        "zone": {zone.name.casefold(): zone.name for zone in zones},
        "line": {line.name.casefold(): line.name for line in lines},
        "activity": {label.casefold(): label for label in labels(grammar)},
    }
    rules = tuple(_as_defined(rule, defined) for rule in rules)
    excluded = {zone.name for zone in zones if zone.exclude}
    followed = {str(kind).strip().casefold() for f in feeds.values() for kind in f.classes or ()}
    for rule in rules:
        if rule.zone in excluded:
            raise ValueError(f"{rule.name!r} has zone = {rule.zone!r}, where nobody is followed")
        if (rule.hours or rule.days) and not has_timezone:
            raise ValueError(
                f'{rule.name!r} has hours or days, so put timezone = "Europe/Berlin", or your '
                "own, at the top of the file"
            )
        _check_activity(rule, grammar)
        for kind in (*rule.classes, *rule.near, *rule.away_from):
            if kind != PERSON and followed.isdisjoint({kind, "all"}):
                raise ValueError(
                    f"{rule.name!r} names the class {kind!r}, which no feed follows: write "
                    f'classes = ["person", "{kind}"] under [feeds.default] or [feeds.NAME]'
                )
    return rules


def _as_defined(rule: Rule, defined: Mapping[str, Mapping[str, str]]) -> Rule:
    spelt = {}
    for key, names in defined.items():
        if (typed := getattr(rule, key)) is not None:
            word = typed.casefold()
            spelt[key] = names.get(word) or names.get("_".join(word.replace("-", " ").split()))
            if spelt[key] is None:
                fix = likely_fix(typed, names.values()) if names else f"add it under [[{key}s]]"
                raise ValueError(
                    f"{rule.name!r} has {key} = {typed!r}, which is not defined; {fix}"
                )
    return rule.model_copy(update=spelt)


def _check_activity(rule: Rule, grammar: Grammar) -> None:
    gatherings = [label for label in grammar if is_gathering(grammar, label)]
    queues = [label for label, definition in grammar.items() if definition.formation == "file"]
    if rule.phase == "forming" and rule.activity not in gatherings:
        raise ValueError(f'{rule.name!r}: phase needs activity = "{gatherings[0]}"')
    if rule.min_wait_seconds and rule.activity not in queues:
        raise ValueError(f'{rule.name!r}: min_wait_seconds needs activity = "{queues[0]}"')
