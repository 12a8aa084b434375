"""The lawful path nearest to a clip's own, and the clip with its balls moved onto that path. Needs no model."""

from .clips import PlannedClip, plan
from .compositor import Compositor
from .motion import Motion
from .planner import Plan, PlanDeclined, plan_path

__all__ = ["Compositor", "Motion", "Plan", "PlanDeclined", "PlannedClip", "plan", "plan_path"]
