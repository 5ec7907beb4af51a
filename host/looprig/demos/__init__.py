"""One module for each `looprig demo`, named after it, with a `Demo` in `DEMO`."""

import pkgutil


def demo_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg]
