"""What the assistant offers to the service."""

from assistant import generated
from assistant.gateway import Gateway
from assistant.models import Brief, ModelCall, Routine, Run, Task
from assistant.operations import answers, context, routines, tasks
from assistant.routines import running, schedules
from core.models import Holding
from memory.forgetting import Forgetting
from policy.feature import Feature, operations_in
from vaults.generated import Generating, ListingGenerated

FEATURE = Feature(
    operations=operations_in(context, answers, routines, tasks),
    holdings=[
        *(Holding(table, person="person_id") for table in (Routine, Run, ModelCall)),
        Holding(Task, person="person_id", secret=("lease",)),
        # A brief may quote a team that its owner has since left, so it leaves only through inbox.list.
        Holding(Brief, person="person_id", derived=True),
    ],
    hooks={Generating: generated.render, ListingGenerated: generated.list_pages, Forgetting: running.forget_briefs},
    parts=[Gateway],
    daily=["routines.tidy"],
    due={"routines.plan": schedules.needs_planning},
    jobs={"routines.start": schedules.waiting},
)
