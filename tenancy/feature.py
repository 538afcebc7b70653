"""What tenancy offers to the service."""

from core.models import Holding
from policy.feature import Feature, operations_in
from policy.models import AuditRow, Retry
from tenancy.models import Code, Department, Grant, Membership, Organization, Person, Store, Team, Token
from tenancy.operations import (
    audit,
    departments,
    grants,
    leaving,
    logins,
    me,
    members,
    organizations,
    people,
    screening,
    sign_ins,
    tokens,
    upkeep,
    zones,
)

FEATURE = Feature(
    operations=operations_in(
        *(me, leaving, organizations, people, sign_ins, logins, tokens),
        *(departments, members, grants, zones, screening, audit, upkeep),
    ),
    holdings=[
        Holding(Organization),
        Holding(Department),
        Holding(Team),
        Holding(Grant),
        Holding(Store, person="id", kept=True),
        Holding(Person, person="id", secret=("password_hash",), kept=True),
        Holding(Membership, person="person_id"),
        Holding(Token, person="person_id", secret=("hash",)),
        Holding(Code, person="person_id", secret=("hash",)),
        Holding(AuditRow, person="chain"),
        Holding(Retry, person="person_id", derived=True),
    ],
    daily=["storage.scrub"],
)
