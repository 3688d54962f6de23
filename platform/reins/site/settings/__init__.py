from reins.site.settings.admin import *  # noqa: F403
from reins.site.settings.base import *  # noqa: F403
from reins.site.settings.knowledge import *  # noqa: F403
from reins.site.settings.secrets import *  # noqa: F403
from reins.site.settings.security import *  # noqa: F403
from reins.site.settings.signin import *  # noqa: F403
