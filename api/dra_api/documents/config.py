"""Config files: one document, read into one type."""

from pathlib import Path
from typing import TypeVar, cast

from dra_api.documents.document import read_documents
from dra_api.documents.limits import MAX_CONFIG_BYTES
from dra_api.documents.shape import build
from dra_api.documents.source import Source
from dra_api.errors import InputError

T = TypeVar("T")


def load_config(path: Path, type: type[T]) -> T:
    """A field that `type` lacks is an error, and so is a ValueError or DraError from a `__post_init__`."""
    documents = read_documents(Source.from_path(path, MAX_CONFIG_BYTES))
    first = next(documents, None)
    if first is None:
        raise InputError(f"{path} is empty; write the config in it as YAML or JSON")
    for second in documents:
        raise second.error((), "a second document starts here, but a config is one; move it to its own file")
    return cast(T, build(first.conformed(type), type))


def check_limits(path: Path) -> None:
    """For a config that another library reads."""
    list(read_documents(Source.from_path(path, MAX_CONFIG_BYTES)))
