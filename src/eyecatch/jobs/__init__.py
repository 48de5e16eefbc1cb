"""The queue, its scheduler, and the runner of each job. It runs commands, and knows no model.

The processes share nothing but one SQLite file and some locks, so any of them may be killed.
"""

from eyecatch.jobs.job import Job, JobOptions, JobState, Worker
from eyecatch.jobs.store import Store, open_store

__all__ = ["Job", "JobOptions", "JobState", "Store", "Worker", "open_store"]
