"""What the workflows share: their ids, search attributes, retry rules and the way they end."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar
from uuid import UUID

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    FailureError,
    TimeoutError,
    TimeoutType,
    is_cancelled_exception,
)

from contracts.errors import SaysoError
from contracts.flow import Outcome

T = TypeVar("T")

USER = SearchAttributeKey.for_keyword("SaysoUser")
CHAT = SearchAttributeKey.for_keyword("SaysoChat")
PHRASE = SearchAttributeKey.for_keyword("SaysoPhrase")
REQUEST = SearchAttributeKey.for_keyword("SaysoRequest")
ERROR_CODE = SearchAttributeKey.for_keyword("SaysoErrorCode")
SEARCH_ATTRIBUTES = (USER, CHAT, PHRASE, REQUEST, ERROR_CODE)

# This is how long a killed worker goes unnoticed.
HEARTBEAT_TIMEOUT = timedelta(seconds=2)
# Activities mark what cannot succeed as non-retryable, so an outage is simply waited out.
UNTIL_IT_WORKS = RetryPolicy(initial_interval=timedelta(milliseconds=100), maximum_interval=timedelta(seconds=1))
LOCAL_RETRIES = replace(UNTIL_IT_WORKS, maximum_attempts=7)
SHORT_TIMEOUT = timedelta(seconds=10)


def phrase_workflow_id(phrase_id: UUID | None) -> str:
    return f"phrase-{phrase_id}"


def command_workflow_id(request_id: UUID) -> str:
    return f"command-{request_id}"


async def run_locally(activity: str, argument: object, result_type: type[T], summary: str) -> T:
    """A short activity in the workflow's own process, which saves a trip through a task queue.

    While it is retried there, the history grows by two events a second. So a long outage is waited out on the task
    queue, where retries add none.
    """
    options: dict[str, Any] = {"result_type": result_type, "start_to_close_timeout": SHORT_TIMEOUT, "summary": summary}
    try:
        result: T = await workflow.execute_local_activity(activity, argument, retry_policy=LOCAL_RETRIES, **options)
    except FailureError as error:
        if is_cancelled_exception(error) or (isinstance(error, ApplicationError) and error.non_retryable):
            raise
        result = await workflow.execute_activity(activity, argument, retry_policy=UNTIL_IT_WORKS, **options)
    return result


def failure_code(error: FailureError, *, no_worker: type[SaysoError], timed_out: type[SaysoError]) -> str:
    # A local activity's failure is not wrapped.
    match error.cause if isinstance(error, ActivityError) else error:
        case ApplicationError(type=str(code)):
            return code
        case TimeoutError(type=TimeoutType.SCHEDULE_TO_START):
            return no_worker.code
        case _:
            return timed_out.code


def end_with(outcome: Outcome) -> Outcome:
    """Fails the workflow if its turn failed, so that operators can find it and reset it."""
    if outcome.error_code:
        workflow.upsert_search_attributes([ERROR_CODE.value_set(outcome.error_code)])
    if outcome.state == "failed":
        error = SaysoError.from_code(outcome.error_code)
        raise ApplicationError(error.message, type=error.code, non_retryable=True)
    return outcome
