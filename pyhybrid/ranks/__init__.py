"""The processes of one job, whichever launcher started them."""

from pyhybrid.ranks.launch import current_world
from pyhybrid.ranks.world import World

__all__ = ["World", "current_world"]
