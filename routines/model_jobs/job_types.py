"""Lists the types of the jobs that routines request."""

from llm.jobs import JobTypeListing
from routines.drafting import revise_job
from routines.model_jobs import concerns, themes, topics


def list_job_types(listing: JobTypeListing) -> None:
    """Add the routines' job types to a listing."""
    listing.types.extend([concerns.JOB_TYPE, revise_job.JOB_TYPE, themes.JOB_TYPE, topics.JOB_TYPE])
