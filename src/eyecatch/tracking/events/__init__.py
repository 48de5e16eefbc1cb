"""TensorBoard's event files: finding a job's, reading them and writing them.

`reading` and `writing` load protobuf, so they are imported only where they are needed.
"""

from eyecatch.tracking.events.finding import EventFinder, is_event_file

__all__ = ["EventFinder", "is_event_file"]
