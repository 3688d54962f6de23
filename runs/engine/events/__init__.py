"""Everything that can happen in a run. Events are stored, so changing one needs a migration."""

from runs.engine.events.approval import *  # noqa: F403
from runs.engine.events.base import *  # noqa: F403
from runs.engine.events.flow import *  # noqa: F403
from runs.engine.events.memory import *  # noqa: F403
from runs.engine.events.model import *  # noqa: F403
from runs.engine.events.run import *  # noqa: F403
from runs.engine.events.spend import *  # noqa: F403
from runs.engine.events.tool import *  # noqa: F403
