"""The sizes past which input is refused. docs/events.md states them for users."""

MAX_MESSAGE_BYTES = 16 * 2**20
MAX_PEOPLE = 100_000  # in one frame
MAX_TRACKS = 200_000  # of one feed, seen or briefly hidden
MAX_FEEDS = 256
MAX_ID_LENGTH = 128  # characters
MAX_FEED_NAME_LENGTH = 128
MAX_COORDINATE = 1e8  # metres; map projections stay below it
MAX_FRAME_RATE = 1_000  # frames a second
MAX_FRAME_INTERVAL = 10.0  # seconds; no track outlasts a longer gap between frames
MAX_SHED_INTERVAL = 60.0  # the same, while an overloaded service is losing them

FASTEST_CROWD = 7.0  # m/s; where most tracks are faster, they are vehicles or pixels
SLOWEST_MOVING = 0.5  # m/s; a slower track says nothing about what kind of thing it is

MAX_SITE_BYTES = 2**20
MAX_RULES = 1_000  # and as many zones, and lines
MAX_CORNERS = 1_000  # of one zone
