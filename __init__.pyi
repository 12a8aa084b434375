from .errors import InputError as InputError
from .eval import Difference as Difference
from .eval import Score as Score
from .eval import score as score
from .guidance import LargestErrorGuidance as LargestErrorGuidance
from .guidance import OracleGuidance as OracleGuidance
from .guidance import SmallestErrorGuidance as SmallestErrorGuidance
from .guidance import TrajectoryGuidance as TrajectoryGuidance
from .guidance import attach as attach
from .inference import Simulation as Simulation
from .inference import rollout as rollout
from .models import BilliardsPipeline as BilliardsPipeline
from .planning import PlanDeclined as PlanDeclined
from .planning import plan as plan
from .sim import InitialCondition as InitialCondition
from .sim import Scene as Scene

__version__: str
