"""Lists the types of the jobs that routines request."""

from llm.jobs import JobTypeListing
from routines.drafting import revise_job
from routines.model_jobs import topics


def list_job_types(listing: JobTypeListing) -> None:
    """Add the routines' job types to a listing."""
    listing.types.append(topics.JOB_TYPE)
    listing.types.append(revise_job.JOB_TYPE)
