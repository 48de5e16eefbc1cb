"""The web workbench: pages that the server renders, and a JSON API that does all that they do.

`pages` and `api` are thin, and share the modules beside them. A page loads only what it shows, so
the first waits for neither the data's libraries nor the API. Only trying a model loads torch.
"""

from eyecatch.web.workbench.app import create_app, serve

__all__ = ["create_app", "serve"]
