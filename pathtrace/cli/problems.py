"""What each problem of the command line takes. Nothing else in this package asks which problem it has."""

from dataclasses import dataclass

from pathtrace.cli.groups import flag_name, refuse


@dataclass(frozen=True)
class Recipe:
    """`flags` are those that not every problem takes. `needed` and `optional` name the arrays of an .npz file."""

    title: str
    constructor: str  # in `pathtrace`
    generator: str | None  # in `pathtrace.datasets`. A problem without one is not made from a table either
    flags: str
    needed: str
    optional: str

    def takes(self, flag: str) -> bool:
        return flag in self.flags.split()

    def refuse_foreign(self, group: object) -> None:
        """Refuse those flags of a group that are for other problems."""
        names = list(vars(group))
        own = ", ".join(flag_name(name) for name in names if self.takes(name))
        for name in names:
            owners = " and ".join(recipe.title for recipe in RECIPES.values() if recipe.takes(name))
            if owners and not self.takes(name):
                refuse(group, name, f"is for {owners}: {self.title} takes {own}")


RECIPES = {
    "elastic-net": Recipe(
        "the elastic net",
        "ElasticNet",
        "elastic_net_gaussian",
        flags="standardize l1_weights positive min_norm alpha1 alpha2 l1_ratio",
        needed="A b",
        optional="A_val b_val sample_weight l1_weights names",
    ),
    "fused-lasso": Recipe(
        "the fused lasso",
        "FusedLasso",
        "fused_gaussian",
        flags="signal order image edges add_l1 min_norm alpha uniform",
        needed="b",
        optional="A A_val b_val sample_weight D names",
    ),
    "group-lasso": Recipe(
        "the group lasso",
        "GroupLasso",
        "elastic_net_gaussian",
        flags="standardize groups group alpha uniform",
        needed="A b",
        optional="A_val b_val sample_weight groups names",
    ),
    "qp": Recipe(
        "a quadratic program",
        "QP",
        None,
        flags="min_norm alpha uniform",
        needed="P q",
        optional="G h P_alpha q_alpha h_alpha E f f_alpha A_val b_val",
    ),
}
