"""Which objects the user asks about: `pod/trainer`, `pod trainer`, `trainer`, `pods`, or all of them."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from dra_api.errors import InputError

_LONG_NAMES = {
    "claim": "resourceclaim",
    "template": "resourceclaimtemplate",
    "pod": "po",
    "rule": "devicetaintrule",
    "patch": "resourceslicepatch",
}
_KIND_OF = {
    name + ending: kind
    for kind, long in _LONG_NAMES.items()
    for name in (kind, long)
    for ending in ("", "s", "es")
}


class Target(NamedTuple):
    kind: str
    obj: Any


def pick(
    words: Sequence[str],
    objects: Mapping[str, Sequence[Any]],
    by_default: Callable[[Any], bool],
    where: str = "",
) -> list[Target]:
    """`objects` are by kind. Of those that are not named, only the ones that pass `by_default` are taken."""
    kinds = list(objects)
    if words and "/" not in words[0] and _kind(words[0]) in objects:
        kinds, words = [_kind(words[0])], words[1:]
    targets = [Target(kind, each) for kind in kinds for each in objects[kind]]
    if not words:
        return [target for target in targets if by_default(target.obj)]

    picked = []
    for word in words:
        prefix, _, name = word.rpartition("/")
        if prefix and _kind(prefix) not in objects:
            raise InputError(f"cannot read {word!r}; write {' or '.join(f'{kind}/NAME' for kind in objects)}")
        among = [target for target in targets if not prefix or target.kind == _kind(prefix)]
        found = [target for target in among if target.obj.metadata.name == name]
        if not found:
            close = difflib.get_close_matches(name, [target.obj.metadata.name for target in among], n=1)
            hint = f"did you mean {close[0]}?" if close else "leave out the name to see all"
            raise InputError(f"there is no {_kind(prefix) or ' or '.join(kinds)} {name!r}{where}; {hint}")
        picked += [target for target in found if target not in picked]
    return picked


def _kind(word: str) -> str:
    """`kubectl get -o name` adds the API group, as in `resourceclaim.resource.k8s.io/name`."""
    return _KIND_OF.get(word.lower().partition(".")[0], "")
