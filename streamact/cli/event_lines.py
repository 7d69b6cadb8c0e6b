"""Events as lines for a person to read."""

from typing import Any

import click

_SIGNS = {"start": "+", "update": "~", "end": "-"}
_COLOURS = {"alert": "red", "feed": "yellow", "route": "cyan", "group": "blue"}
_MEMBERS_SHOWN = 8


def line(event: dict[str, Any], when: str = "") -> str:
    from streamact.io.log import printable

    members = [str(member) for member in event["members"]]
    if len(members) > _MEMBERS_SHOWN:
        members[_MEMBERS_SHOWN:] = [f"and {len(members) - _MEMBERS_SHOWN} more"]
    facts = [" ".join(members)] if members else []
    if event["change"] == "end":
        seconds = event["until"] - event["since"]
        if "ended" in event and not members:  # A feed's clock stands still during an outage.
            seconds = event["ended"] - event["began"]
        facts.append(f"{event['reason']}, after {seconds:.1f} s")
    else:
        facts += _while_open(event)
    feed = "" if event["feed"] == "default" else f"{event['feed']}  "
    what = f"{_SIGNS[event['change']]} {event['type']:<8} {event['label']:<17}"
    return (
        printable(f"{when}  {feed}" if when else f"{event['t']:8.1f} s  {feed}")
        + click.style(printable(what), _COLOURS.get(event["type"]), bold=event["type"] == "alert")
        + printable(f" {event['id']:<6} {'; '.join(facts)}")
    )


def _while_open(event: dict[str, Any]) -> list[str]:
    facts = []
    if event.get("phase") == "forming" and "eta" in event:
        facts.append(f"forming, due in {max(event['eta'] - event['t'], 0):.0f} s")
    elif "phase" in event:
        facts.append(event["phase"])
    if "position" in event:
        facts.append("at ({:.1f}, {:.1f})".format(*event["position"]))
    facts.append(event.get("detail", f"p {event['p']:.2f}"))
    return facts
