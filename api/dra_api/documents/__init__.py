"""Reads YAML and JSON as kubectl does, and reports mistakes with their file and line."""

from dra_api.documents.config import check_limits, load_config
from dra_api.documents.document import Document, read_documents
from dra_api.documents.source import Source
from dra_api.documents.yaml_writer import write_yaml

__all__ = ["Document", "Source", "check_limits", "load_config", "read_documents", "write_yaml"]
