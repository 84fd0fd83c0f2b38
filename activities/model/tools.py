"""The tools on offer, and the check of a call. Schemas come from clients, so they are made harmless first."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count
from typing import Any
from uuid import UUID

import re2
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from pydantic_core import from_json
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from contracts.chat import ToolSpec
from contracts.conversation import Call

log = logging.getLogger(__name__)

MAX_SCHEMA_CHARACTERS = 64_000
MAX_SCHEMA_NODES = 2_000

_DATA_KEYWORDS = {"const", "default", "enum", "examples", "required"}
_MAP_KEYWORDS = {"properties", "dependentSchemas", "dependencies"}
_SPENT_KEYWORDS = {"$defs", "definitions", "$id", "$schema", "$ref"}
# These would be followed or matched by code that has no time limit.
_REFUSED_KEYWORDS = {"$dynamicRef", "$recursiveRef", "patternProperties"}


class UnusableCall(Exception):
    """`problem` is in words for the model."""

    def __init__(self, problem: str) -> None:
        super().__init__()
        self.problem = problem


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    """Valid, and free of references."""
    validator: Validator


def readable_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def usable_tools(specs: Sequence[ToolSpec]) -> tuple[Tool, ...]:
    """Leaves out a tool whose schema is broken: its calls cannot be checked, and servers refuse the request."""
    tools: dict[str, Tool] = {}
    for spec in specs:
        source = json.dumps(spec.inputSchema)
        if len(source) <= MAX_SCHEMA_CHARACTERS and (compiled := _compile(source)):
            tools.setdefault(spec.name, Tool(spec.name, spec.description, *compiled))
        else:
            log.warning("A tool was not offered to the model: its inputSchema cannot be used.")
    return tuple(tools.values())


def check_call(tools: Sequence[Tool], call_id: UUID, name: str, arguments_json: str) -> Call:
    tool = next((tool for tool in tools if tool.name == name), None)
    if tool is None:
        offer = f"The tools are: {', '.join(tool.name for tool in tools)}." if tools else "Answer in plain words."
        raise UnusableCall(f"There is no tool named {name[:64]!r}. {offer}")
    try:
        arguments = from_json(arguments_json.strip() or "{}")
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        raise UnusableCall(f"The arguments of {name} were not valid JSON.") from None
    if not isinstance(arguments, dict):
        raise UnusableCall(f"The arguments of {name} must be a JSON object.")
    try:
        error = best_match(tool.validator.iter_errors(arguments))
    except (TimeoutError, ArithmeticError, RecursionError):
        raise UnusableCall(f"The arguments of {name} could not be checked. Use simpler ones.") from None
    if error:
        # The message opens with the whole value and ends with the rule that it broke.
        reason = error.message if len(error.message) <= 200 else f"…{error.message[-200:]}"
        raise UnusableCall(f"The arguments of {name} were wrong at {error.json_path[:100]}: {reason}.")
    return Call(id=call_id, name=name, arguments=arguments)


@lru_cache(maxsize=512)
def _compile(source: str) -> tuple[dict[str, Any], Validator] | None:
    original = json.loads(source)
    try:
        dialect = validators.validator_for(original, default=Draft202012Validator)
        schema = {"type": "object", "properties": {}} | _without_references(original)
        # Its format check would refuse JavaScript patterns such as \p{L}.
        dialect.check_schema(schema, format_checker=None)  # type: ignore[call-arg]
        json.dumps(schema, allow_nan=False)
    except Exception:  # Arbitrary JSON fails these libraries in arbitrary ways.
        return None
    return (schema, _with_safe_patterns(dialect)(schema, registry=Registry())) if schema["type"] == "object" else None


def _without_references(root: dict[str, Any]) -> Any:
    """Writes each `$ref` out in place. The registry is empty, so one that points outside the schema fails."""
    resolver = Registry[Any]().with_resource("", DRAFT202012.create_resource(root)).resolver()
    nodes = count()

    def expand(node: Any, trail: tuple[str, ...]) -> Any:
        if next(nodes) > MAX_SCHEMA_NODES:
            raise ValueError("too large")
        if isinstance(node, list):
            return [expand(item, trail) for item in node]
        if not isinstance(node, dict):
            return node
        if node.keys() & _REFUSED_KEYWORDS:
            raise ValueError("unsupported keyword")
        expanded = {}
        # A schema that contains itself is checked down to where it repeats.
        if "$ref" in node and node["$ref"] not in trail:
            expanded = dict(expand(resolver.lookup(node["$ref"]).contents, (*trail, node["$ref"])))
        for keyword, value in node.items():
            if keyword in _MAP_KEYWORDS:
                expanded[keyword] = {name: expand(member, trail) for name, member in value.items()}
            elif keyword not in _SPENT_KEYWORDS:
                expanded[keyword] = value if keyword in _DATA_KEYWORDS else expand(value, trail)
        return expanded

    return expand(root, ())


@cache
def _with_safe_patterns(dialect: type[Validator]) -> Any:
    """RE2 takes linear time and bounded memory, so one client's pattern cannot stall the worker that all share."""
    options = re2.Options()
    options.log_errors, options.max_mem = False, 2**20

    def match(validator: Validator, pattern: str, instance: object, schema: object) -> Iterator[ValidationError]:
        # What RE2 cannot read, such as a lookahead, is left for the tool itself to check.
        with suppress(re2.error):
            if isinstance(instance, str) and not re2.search(pattern, instance, options):
                yield ValidationError(f"{instance!r} does not match {pattern!r}")

    return validators.extend(dialect, {"pattern": match})  # type: ignore[no-untyped-call]
