"""The public names. A stub marks each as public by importing it under its own name."""

from . import bounds as bounds, datasets as datasets, estimators as estimators, losses as losses, penalties as penalties
from .counting import count as count
from .domains import Box as Box, Segment as Segment, Slice as Slice
from .errors import (
    BudgetError as BudgetError,
    InputError as InputError,
    PathtraceError as PathtraceError,
    VerificationError as VerificationError,
)
from .experiments.surveys import survey as survey
from .overlaying.overlay import overlay as overlay
from .problems.base import Problem as Problem
from .problems.box_qp import BoxQP as BoxQP
from .problems.elastic_net import ElasticNet as ElasticNet
from .problems.fused_lasso import FusedLasso as FusedLasso
from .problems.group_lasso import GroupLasso as GroupLasso
from .problems.modelling import from_cvxpy as from_cvxpy
from .problems.qp import QP as QP
from .results.partition import Partition as Partition, load as load
from .segmentation.changes import change_points as change_points
from .tracing import trace as trace
from .tuning.minimising import tune as tune
