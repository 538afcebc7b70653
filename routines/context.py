"""What a routine is given: a way to call operations as its owner's agent, and the reads that many routines share."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import TypeVar

from context.delegate import DelegateContext
from core.paging import Listing
from memory.operations.events import StoredEvent, list_events
from policy.operation import Fields, Operation
from recall import dates
from recall.person_names import name_words
from tenancy.directory.operations.me import MyTeam, Profile, get_me

ITEMS_PER_PAGE = 1000
MAX_PAGES = 10

Item = TypeVar("Item")


class RoutineContext(DelegateContext):
    """The context of one run of a routine.

    Attributes:
        model_context: The context that reads what may be sent to the run's model. None if the run has no model.
        arrived_turn_ids: For a debrief, the id of one turn of each meeting that it covers, the latest meeting first.
    """

    model_context: "RoutineContext | None" = None
    arrived_turn_ids: Sequence[str] = ()

    def call_paged(
        self, operation: Operation[Fields, Listing[Item]], /, *_: Fields.args, **fields: Fields.kwargs
    ) -> Iterator[Item]:
        """Yield the first 10,000 items of an operation that takes `limit` and `cursor`, fetching pages as needed."""
        paged_operation: Operation[..., Listing[Item]] = operation
        cursor = None
        for _page_number in range(MAX_PAGES):
            page = self.call(paged_operation, **fields, limit=ITEMS_PER_PAGE, cursor=cursor)
            yield from page.items
            cursor = page.next
            if cursor is None:
                return

    def list_recent_events(
        self,
        days: float,
        *,
        ahead: timedelta = timedelta(seconds=1),
        source: str | None = None,
        session: str | None = None,
        type: str | None = None,
    ) -> list[StoredEvent]:
        """Return the last `days` days' events, oldest first, capped at the newest 10,000.

        The window ends `ahead` from now. The default takes in the events that are dated exactly now.
        """
        newest_first = self.call_paged(
            list_events,
            since=self.now - timedelta(days=days),
            until=self.now + ahead,
            source=source,
            session=session,
            type=type,
            newest_first=True,
        )
        return [event for event in newest_first if not event.corrected_at][::-1]

    def list_todays_events(self, *, source: str | None = None) -> list[StoredEvent]:
        """Return the events of the owner's whole current day, oldest first."""
        since, until = dates.day_to_span(self.today, self.time_zone)
        events = self.call_paged(list_events, since=since, until=until, source=source)
        return [event for event in events if not event.corrected_at]

    @cached_property
    def me(self) -> Profile:
        """The profile of the person whose routine this is."""
        return self.call(get_me)

    @property
    def teams(self) -> list[MyTeam]:
        """The owner's teams whose content may be read in this context's zone."""
        return [team for team in self.me.teams if self.me.zone in team.zones]

    @property
    def contributing_teams(self) -> list[MyTeam]:
        """The `teams` in which the owner may propose changes, which a reader may not."""
        return [team for team in self.teams if team.role != "reader"]

    def is_managed_here(self, team: MyTeam) -> bool:
        """Return whether the team's reviews and connectors are on this server. A replica's are on the hub."""
        return not team.replica

    @property
    def today(self) -> date:
        """The current date in the owner's time zone."""
        return self.to_local_date(self.now)

    def format_time(self, moment: datetime) -> str:
        """Return the time of day of `moment` in the owner's time zone, such as `14:05`."""
        return f"{moment.astimezone(self.time_zone):%H:%M}"

    def is_me(self, name: str | None) -> bool:
        """Return whether `name` is the owner's full name in any order, given name or e-mail address."""
        words = set(name_words((name or "").lower()))
        owner_words = name_words(self.me.name.lower()) or [self.me.name]
        full_name = set(owner_words)
        given_name = {owner_words[0]}
        return words in (full_name, given_name, {self.me.email})
