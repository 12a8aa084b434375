from .errors import InputError as InputError
from .eval import Difference as Difference
from .eval import Score as Score
from .eval import score as score
from .guidance import LargestErrorGuidance as LargestErrorGuidance
from .guidance import OracleGuidance as OracleGuidance
from .guidance import SmallestErrorGuidance as SmallestErrorGuidance
from .guidance import TrajectoryGuidance as TrajectoryGuidance
from .guidance import attach as attach
from .models import BilliardsPipeline as BilliardsPipeline
from .sim import InitialCondition as InitialCondition
from .sim import Scene as Scene
from .sim import Simulation as Simulation
from .sim import rollout as rollout

__version__: str
