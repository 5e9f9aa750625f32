"""Reads the objects in users' files, folders and standard input, in the shape of resource.k8s.io/v1."""

from dra_api.manifests.collection import Manifests, read_manifests

__all__ = ["Manifests", "read_manifests"]
