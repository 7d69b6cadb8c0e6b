"""An example consumer: keeps a board of the alerts that are firing now.

    python services/alert_consumer.py tcp://127.0.0.1:5556 127.0.0.1:8765

It needs no code for starting late, missing events or an engine that restarts: the Subscriber
gives every alert one start and one end.
"""

from contextlib import suppress

import click

from streamact.subscriber import Subscriber


@click.command(help=__doc__)
@click.argument("endpoint")
@click.argument("http")
def main(endpoint: str, http: str) -> None:
    firing: dict[tuple[str, str], str] = {}
    with suppress(KeyboardInterrupt), Subscriber(endpoint, http) as events:
        for event in events:
            if event["type"] != "alert" or event["change"] == "update":
                continue
            key = event["feed"], event["id"]
            if event["change"] == "start":
                firing[key] = f"{event['label']!r} on {event['feed']!r}"
            else:
                del firing[key]
            click.echo(f"firing: {', '.join(firing.values()) or 'nothing'}")


if __name__ == "__main__":
    main()
