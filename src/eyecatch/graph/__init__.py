"""Graph program extraction: eager code, prints and all, run as one compiled graph.

`extract` splits a function into a graph program and a host program, which run side by side and
talk through send and receive. This package knows torch, and nothing of recommenders.
"""

from eyecatch.graph.declaring import host, like, tensor
from eyecatch.graph.explaining import explain
from eyecatch.graph.extracting import eager, extract
from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.remote import Remote, serve

__all__ = [
    "ExtractionError",
    "Remote",
    "eager",
    "explain",
    "extract",
    "host",
    "like",
    "serve",
    "tensor",
]
