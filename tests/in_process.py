import os

import django

from tests import stack


def set_up_django(home, env):
    """Make this process one of that home's, with nothing of the developer's own environment."""
    ours = stack.environment(home, env)
    os.environ.clear()
    os.environ.update(ours, DJANGO_SETTINGS_MODULE="reins.site.settings")
    stack.Home(home).prepare()
    django.setup()
