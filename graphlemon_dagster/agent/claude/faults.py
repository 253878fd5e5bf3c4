"""Names the fault that ended a call, from what `claude` and the API reported.

Nothing that a model says is read here, so no model's words can pass for a fault.
"""

import re

import claude_agent_sdk as sdk

from graphlemon_dagster.agent.exchange import Fault
from graphlemon_dagster.core.wording import headline

# The client errors that a later try may get past: a timeout, a conflict and a closed connection.
_MAY_PASS = (408, 409, 499)


# A request that is malformed, or too large.
_BAD_CONVERSATION = (400, 413)


# The SDK drops the error code that tells a spend cap from a rate limit, so the API's message is
# matched. It is read only for an error status, so a model cannot forge it.
_SPEND_CAP = re.compile(r"reached your [\w ]*API usage limits|spend(ing)?[ _](limit|cap)", re.I)


_REMEDIES = {
    "authentication_failed": "Claude refused the login. Set a valid ANTHROPIC_API_KEY, or log "
    "in with `claude`.",
    "billing_error": "Claude reports a billing problem. Check the account's credit.",
    "model_not_found": "Claude does not know that model. Check [models] in the settings.",
    "invalid_request": "Claude refused the request.",
}

LOGIN_REFUSED = Fault("needs_person", _REMEDIES["authentication_failed"])


def fault_in(result: sdk.ResultMessage, error: str | None, resets_at: float | None) -> Fault:
    """`error` is the SDK's name for the last API error, and `resets_at` the end of a limit."""
    match result.terminal_reason:
        case "budget_exhausted":
            return Fault("over_share", "The call spent its share of the budget.")
        case "max_turns":
            return Fault("cut_short", "The call reached its turn limit.")
        case "prompt_too_long" | "blocking_limit":
            return Fault("needs_person", "The conversation is too long for the model.")
        case reason if reason == "structured_output_retry_exhausted" or not result.is_error:
            return Fault("no_answer", "The model gave no answer of the form that was asked.")
        case _:
            return _api_fault(result, error, resets_at)


def is_bad_conversation(result: sdk.ResultMessage | None, error: str | None, fault: Fault) -> bool:
    """Whether the API refused the conversation itself, and not the account."""
    status = result.api_error_status if result else None
    is_of_the_account = error == "billing_error" or _SPEND_CAP.search(fault.detail)
    return (error == "invalid_request" or status in _BAD_CONVERSATION) and not is_of_the_account


def _api_fault(result: sdk.ResultMessage, error: str | None, resets_at: float | None) -> Fault:
    status = result.api_error_status
    said = headline(result.result or " ".join(result.errors or ()), 400)
    if status in (400, 429) and _SPEND_CAP.search(said):
        return Fault("needs_person", f"The account's spend limit is reached. ({said})")
    if error == "rate_limit" or status == 429:
        return Fault("usage_limit", said, resets_at)
    if error in _REMEDIES and status != 403:
        return Fault("needs_person", f"{_REMEDIES[error]} ({said})")
    if status and 400 <= status < 500 and status not in _MAY_PASS:
        return Fault("needs_person", f"{_REMEDIES['invalid_request']} ({said})")
    return Fault("outage", said or "claude reported an error.")
