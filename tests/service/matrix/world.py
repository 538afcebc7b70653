"""The callers of the matrix, and the marked text that each may or may not see."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

from core.ids import new_id
from tests.support.callers import Caller
from tests.support.departments import TOPICS
from tests.support.language_model import LanguageModel
from tests.support.microsoft import Microsoft
from tests.support.server import Server
from tests.support.sites import Site

ROLES = ("nobody", "owner", "teammate", "reader", "steward", "admin", "other_team", "other_org", "removed")
# The team whose marked text a role may read. The roles that are missing here are in no team.
TEAM_BY_ROLE = {
    "owner": "platform",
    "teammate": "platform",
    "reader": "platform",
    "steward": "platform",
    "other_team": "desk",
    "other_org": "abroad",
}
PAGE = "runbooks/vpn.md"
TEAMMATES_PAGE = "runbooks/owned.md"
PASSWORD = "correct horse battery"
# Every marked text has this prefix. What a test sends as input is marked too.
MARK = "zqmark"
INPUT = f"{MARK}input"


def marker_for_role(role):
    """Return the marked text that the personal store of the person in this role holds."""
    return MARK + role.replace("_", "")


@dataclass(frozen=True)
class CallerProfile:
    """One kind of caller, which is one column of expected.txt."""

    in_zone: bool  # Whether the caller is in the zone that the stores allow.
    kind: str  # `human` or `agent`.
    role: str

    @property
    def visible_markers(self):
        """The marked texts that a reply to this caller may hold. Outside the zone, that excludes even their own."""
        markers = {INPUT}
        if not self.in_zone or self.role == "nobody":
            return markers
        markers.add(marker_for_role(self.role))
        if self.role in TEAM_BY_ROLE:
            markers.add(MARK + TEAM_BY_ROLE[self.role])
        if self.kind == "human" and self.role == "owner":
            markers.add(f"{MARK}private")
        return markers


# In the order of the columns of expected.txt.
PROFILES = [CallerProfile(*values) for values in product((True, False), ("human", "agent"), ROLES)]


@contextmanager
def two_servers(data, url, screener):
    """Run one server in each zone on the same data, with a stand-in for each outside service that operations use."""
    with LanguageModel("Yes") as model, Microsoft() as microsoft, Site() as site:
        site.files["/mail"] = b"{}"
        settings = {
            "models": {"local": model.endpoint()},
            "microsoft": microsoft.app,
            "fetch_hosts": site.url,
            "channels": {"mail": {"url": f"{site.url.replace('http', 'json')}/mail?:to={{email}}", "zone": "on-prem"}},
        }
        with (
            Server(data, url, screener, **settings) as server,
            Server(data, url, screener, **settings, zone="cloud") as abroad,
        ):
            server.site = site
            server.microsoft = microsoft
            yield server, abroad


class World:
    """Two new organizations whose stores allow only `on-prem`.

    An agent outside that zone has a `cloud` token. A human has the server's zone, so a human outside calls `abroad`,
    which is a second server on the same data with the zone `cloud`. Each role but `nobody` is an attribute that holds
    the person in that role.
    """

    def __init__(self, server, abroad):
        self.server = server
        self._abroad = abroad
        self.admin = server.organization(f"org{new_id()}")
        self.other_org = server.organization(f"org{new_id()}")
        self.admin("departments.create", slug="its", name="IT Services")
        self.owner = self.admin.invite("Owner", department="its")
        self.teammate = self.admin.invite("teammate")
        self.reader = self.admin.invite("reader")
        self.steward = self.admin.invite("steward")
        self.other_team = self.admin.invite("other_team")
        self.removed = self.admin.invite("removed")
        self.admin("departments.update", slug="its", signals=True, lead=self.steward.email)
        self.admin("catalogue.set", topics=TOPICS)
        self.owner("consent.set", signals=True)
        self._add_teams()
        self._has_deputies = False
        self._agents_in_zone = {}
        self._agents_outside_zone = {}
        for role in ROLES[1:]:
            person = getattr(self, role)
            person("zones.set", vault="me", zones=["on-prem"])
            person("memory.record", events=[{"text": f"VPN [[{marker_for_role(role)}]]", "type": "decision"}])
            self._agents_in_zone[role] = person.agent(zone="on-prem")
            self._agents_outside_zone[role] = person.agent(zone="cloud")
        self.owner("pages.put", vault="me", path=PAGE, content=f"VPN {MARK}owner")
        self.create_draft()
        self.create_proposal()
        self.steward("members.remove", team="platform", email=self.removed.email)

    def _add_teams(self):
        """Create the three teams, each with a marked page, and add the platform team's members."""
        teams = [
            ("platform", self.admin, self.steward),
            ("desk", self.admin, self.other_team),
            ("abroad", self.other_org, self.other_org),
        ]
        for slug, admin, steward in teams:
            admin("teams.create", slug=slug, name=slug, steward=steward.email, template=False)
            steward("zones.set", vault=slug, zones=["on-prem"])
            steward("pages.put", vault=slug, path=PAGE, content=f"VPN {MARK}{slug}\n")
        self.join(self.owner)
        self.join(self.teammate)
        self.join(self.reader, "reader")
        self.join(self.removed)
        self.steward("pages.put", vault="platform", path=TEAMMATES_PAGE, content=self._build_page(TEAMMATES_PAGE))

    def _build_page(self, path):
        """Return unique, marked content for a platform page, with an e-mail address for screening to find."""
        body = f"{MARK}platform {new_id()} help@example.edu\n"
        if path == TEAMMATES_PAGE:
            return f"---\nowner: {self.teammate.email}\n---\n{body}"
        return body

    @property
    def people(self):
        """The person in each role but `nobody`."""
        return [getattr(self, role) for role in ROLES[1:]]

    def get_caller(self, profile):
        """Return the caller that has the profile's role, kind and zone."""
        server = self.server if profile.in_zone else self._abroad
        if profile.role == "nobody":
            return Caller(server, self.admin.org, "", None)
        if profile.kind == "agent":
            agents = self._agents_in_zone if profile.in_zone else self._agents_outside_zone
            return agents[profile.role]
        return replace(getattr(self, profile.role), server=server)

    def join(self, person, role="member"):
        """Give the person a role in the platform team, and return their e-mail address."""
        self.steward("members.set", team="platform", email=person.email, role=role)
        return person.email

    def ensure_deputies(self):
        """Give each organization a second admin and each team a second steward, so that anyone may leave."""
        if self._has_deputies:
            return
        self._has_deputies = True
        deputy = self.admin.invite("Deputy")
        other_deputy = self.other_org.invite("Deputy")
        self.admin("people.update", email=deputy.email, admin=True)
        self.other_org("people.update", email=other_deputy.email, admin=True)
        self.steward("members.set", team="platform", email=deputy.email, role="steward")
        self.other_team("members.set", team="desk", email=deputy.email, role="steward")
        self.other_org("members.set", team="abroad", email=other_deputy.email, role="steward")

    def create_proposal(self, path=PAGE):
        """Open a proposal to the platform team as the owner, and return its id."""
        content = self._build_page(path)
        return self.owner("proposals.create", team="platform", path=path, content=content, summary="Open")["id"]

    def create_draft(self, marker="owner"):
        """Create a marked draft as a new agent of the owner's, and return its id."""
        fields = {"team": "platform", "path": PAGE, "summary": f"{MARK}{marker}"}
        content = f"{MARK}{marker} {new_id()} help@example.edu\n"
        agent = self.owner.agent(name=new_id(), zone="on-prem")
        return agent("proposals.create", **fields, content=content)["id"]

    def create_event(self, marker="owner"):
        """Record a marked event as the owner, and return its id. The marker `private` makes the event private."""
        event = {"text": f"VPN {MARK}{marker}", "private": marker == "private"}
        return self.owner("memory.record", events=[event])["ids"][0]

    def create_fact(self, predicate=None, *, locked=False):
        """Set a marked fact, and return its id. The owner sets a locked fact, and the owner's agent sets any other."""
        author = self.owner if locked else self._agents_in_zone["owner"]
        return author("facts.set", subject="VPN", predicate=predicate or new_id(), value=f"{MARK}owner {locked}")["id"]

    def create_item(self, kind):
        """Record a marked decision or commitment as the owner, and return the item's id."""
        session = new_id()
        self.owner("memory.record", events=[{"text": f"VPN {MARK}owner", "type": kind, "session": session}])
        return self.owner(f"{kind}s.list", session=session)["items"][0]["id"]

    def create_meeting(self):
        """Record a marked meeting as the owner, and return its session."""
        session = new_id()
        turn = {"text": f"VPN {MARK}owner", "source": "transcript", "private": False, "data": {"title": f"{MARK}owner"}}
        self.owner("memory.record", events=[{**turn, "session": session}])
        return session

    def create_invitation(self):
        """Invite a new person, and return the invitation's code."""
        return self.admin("people.invite", email=f"{new_id()}@example.edu", name="Newcomer")["code"]

    def advance_one_month(self):
        """Move both servers' clocks to the same day of the next month."""
        now = self.server.clock.now
        # Months count from 1, so this sum is the zero-based index of the next month.
        year, month_index = divmod(now.year * 12 + now.month, 12)
        next_month = now.replace(year=year, month=month_index + 1)
        self.server.clock.now = next_month
        self._abroad.clock.now = next_month
