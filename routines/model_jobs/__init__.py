"""The model jobs that routines request, which the operator's model or the person's agent does."""
