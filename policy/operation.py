"""The `Operation` type, and the decorator that declares an operation.

An operation is data, from which the HTTP routes, OpenAPI, the MCP tools, the API reference and the test of the access
matrix are all derived.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, TypeVar, cast, get_type_hints

from core.database import Database, TenantSession
from core.schemas import Input, Output
from policy.caller import Caller, Resource

if TYPE_CHECKING:
    from policy.call import Call

Fields = ParamSpec("Fields")
In = TypeVar("In", bound=Input)
Out = TypeVar("Out", bound=Output)

# The ways in which a request can arrive at dispatch.
Surface = Literal["http", "mcp", "web", "git", "scim", "operator", "routine"]


@dataclass(frozen=True)
class Operation(Generic[Fields, Out]):
    """Something that a caller may ask for. The `operation` decorator describes each attribute.

    `Fields` is the signature of the input model. A function that dispatches an operation takes the input's fields as
    keyword arguments of that signature, so mypy checks them, and dispatch still validates and audits the values.
    """

    name: str
    description: str
    input: type[Input]
    output: type[Out]
    action: str
    load_resource: Callable[[TenantSession, Caller, Any], Resource]
    agents: bool
    writes: bool
    quotes: bool
    deletes: bool
    surfaces: frozenset[Surface]
    find_tenant: Callable[[Database, Any], str] | None
    handler: Callable[["Call", Any], Out]


def operation(
    name: str,
    input_model: Callable[Fields, In],
    action: str,
    resource: Callable[[TenantSession, Caller, Any], Resource],
    *,
    agents: bool = False,
    writes: bool = False,
    quotes: bool = False,
    deletes: bool = False,
    only: Surface | None = None,
    tenant: Callable[[Database, Any], str] | None = None,
) -> Callable[[Callable[["Call", In], Out]], Operation[Fields, Out]]:
    """Declare a handler as an operation.

    The handler's return annotation is the output model, and its docstring is the description that callers read.

    Args:
        name: The public name, such as `memory.record`.
        input_model: The model that a request's body is validated against.
        action: The permission that the caller needs, from policy.csv.
        resource: Loads what the call acts on, which gives the caller's roles and the allowed zones.
        agents: Whether agent tokens may call the operation, which also makes it an MCP tool.
        writes: Whether the operation changes something, so that an Idempotency-Key applies.
        quotes: Whether a write's reply can hold stored text, so that forgetting must drop the stored reply.
        deletes: Whether a write can remove its own resource, so that a retry gets the stored reply without it.
        only: The one surface that offers the operation. The default is HTTP and the web pages.
        tenant: Finds the organization from the input, for an operation that needs no token.
    """
    surfaces: set[Surface]
    if only:
        surfaces = {only}
    elif agents:
        surfaces = {"http", "web", "mcp"}
    else:
        surfaces = {"http", "web"}

    def declare(handler: Callable[["Call", In], Out]) -> Operation[Fields, Out]:
        """Build the operation around its handler."""
        docstring = inspect.getdoc(handler) or ""
        return Operation(
            name=name,
            description=" ".join(docstring.split()),
            input=cast(type[Input], input_model),
            output=get_type_hints(handler)["return"],
            action=action,
            load_resource=resource,
            agents=agents,
            writes=writes,
            quotes=quotes,
            deletes=deletes,
            surfaces=frozenset(surfaces),
            find_tenant=tenant,
            handler=handler,
        )

    return declare
