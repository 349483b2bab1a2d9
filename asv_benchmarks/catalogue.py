"""Every job with its peers and targets. A job lists only the peers that could be the fastest or
that a target names."""

from collections.abc import Iterator
from dataclasses import replace

from .job import Job, Target
from .targets import FASTEST, Faster, Limit, Plus, Within, rivals

SKLEARN = "scikit-learn"
MEDIUM = 100_000
LARGE = 10_000_000
FOREST = {"n_estimators": 20}
BOOST = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "max_depth": 6,
    "min_samples_leaf": 20,
    "l2_regularization": 1.0,
    "max_bins": 255,
}

# Training rows, and the speed-up of one tree over scikit-learn's.
WORKLOADS = {
    "dense": (500_000, 40),
    "friedman": (300_000, 20),
    "wide": (5_000, 25),
    "flights": (327_346, 12),
    "cover": (300_000, 10),
    "digits": (5_000, 5),
    "cancer": (569, 5),
}
TREE_VARIANTS = {"": {}, "/entropy": {"criterion": "entropy"}, "/depth8": {"max_depth": 8}}
# biosphere has only squared error, which on two classes chooses the same splits as Gini.
BIOSPHERE_TABLES = ("dense", "friedman", "wide", "flights", "cancer")
NUMERIC_SHAPES = ("classes50", "weights", "gaps30", "ties", "sorted", "skewed", "float32")
TEXT_SHAPES = ("text", "tailnum", "diamonds", "fertility", "wages", "lending")
LEAN = Limit("bytes_per_cell", 12, "bytes a cell")


def tree(name: str, table: str, rows: int = MEDIUM) -> Job:
    return Job(name, table, rows, peers=(SKLEARN,))


def forest(table: str) -> Job:
    rows = 50_000 if table == "friedman" else min(MEDIUM, WORKLOADS[table][0])
    return Job(f"forest/{table}", table, rows, "forest", FOREST, peers=(SKLEARN, "onedal"))


def boost(table: str, *peers: str) -> Job:
    return Job(f"boost/{table}", table, MEDIUM, "boost", BOOST, peers=peers)


def cv(table: str) -> Job:
    return Job(f"cv/{table}", table, MEDIUM, "cv", {"cv": 10}, peers=("rpart",))


def aiming(job: Job, *targets: Target) -> Job:
    return replace(job, targets=job.targets + targets)


def variant(base: Job, name: str, *targets: Target, **changes: object) -> Job:
    """`base` with changes. It has no peers or targets but those given, and `params` add up."""
    params = base.params | changes.pop("params", {})
    return replace(base, **{"peers": (), **changes}, name=name, params=params, targets=targets)


DENSE = tree("tree/dense", "dense", WORKLOADS["dense"][0])
DENSE_MEDIUM = tree("tree/dense/100k", "dense")


def trees() -> Iterator[Job]:
    for suffix, params in TREE_VARIANTS.items():
        entropy = "criterion" in params
        for table, (rows, factor) in WORKLOADS.items():
            if entropy and table == "friedman":
                continue
            peers = (SKLEARN,) + ("biosphere",) * (table in BIOSPHERE_TABLES and not entropy)
            job = Job(f"tree/{table}{suffix}", table, rows, params=params, peers=peers)
            job = aiming(job, Faster(SKLEARN, factor))
            yield job if table == "cancer" else aiming(job, Faster(FASTEST, 3), LEAN)
    poisson = replace(tree("tree/counts/poisson", "counts"), params={"criterion": "poisson"})
    yield aiming(poisson, Faster(SKLEARN, 20))
    yield tree("tree/dense/200", "dense", 200)
    yield DENSE_MEDIUM
    yield variant(DENSE, "tree/dense/1m", Within(DENSE_MEDIUM.name, 15), LEAN, rows=1_000_000)
    yield variant(
        DENSE_MEDIUM,
        "surrogate/dense",
        Faster("rpart", 10),
        table="gaps10",
        peers=("rpart",),
        params={"missing": "surrogate", "max_surrogates": 5},
    )
    yield variant(
        DENSE_MEDIUM, "oblique/dense", Within(DENSE_MEDIUM.name, 10), params={"splitter": "oblique"}
    )


def sizing() -> Iterator[Job]:
    yield Job("tree/friedman/100k", "friedman", MEDIUM)  # a leaf for each row
    yield Job("tree/flights/100k", "flights", MEDIUM)
    own_fit = Within("tree/friedman/100k", 0.25)
    yield Job("path/friedman", "friedman", MEDIUM, action="path", targets=(own_fit,))
    for table, factor in (("dense", 15), ("flights", 8)):
        yield aiming(cv(table), Faster("rpart", factor), Within(f"tree/{table}/100k", 11))
    yield variant(cv("dense"), "cv/dense/200", rows=200, peers=("rpart",))


def forests() -> Iterator[Job]:
    compact = Within(SKLEARN, 0.5, "model_bytes")
    dense = forest("dense")
    yield aiming(dense, Faster(SKLEARN, 12), Faster(FASTEST, 2), compact)
    for table in ("friedman", "wide", "flights", "cover", "digits"):
        yield aiming(forest(table), Faster(FASTEST, 2), compact)
    yield variant(dense, "forest/dense/200", rows=200, peers=dense.peers)
    yield variant(dense, "forest/dense/oob", Within(dense.name, 1.15), params={"oob_score": True})


def boosting() -> Iterator[Job]:
    as_good = Within("lightgbm", 1.01, "score")
    for table in ("dense", "friedman", "flights", "cover"):
        job = boost(table, "lightgbm", "xgboost", "catboost", SKLEARN)
        yield aiming(job, Faster(FASTEST, 2), as_good)
    yield replace(boost("tailnum", "lightgbm"), form="pandas", targets=(as_good,))
    yield variant(boost("dense"), "boost/dense/200", rows=200, peers=("lightgbm", "xgboost"))
    for table, peers in (("dense", ("ydf",)), ("flights", ("xgboost", "ydf"))):
        name, exact = f"boost/{table}/exact", {"max_bins": None}
        yield variant(boost(table), name, Faster(FASTEST, 5), params=exact, peers=peers)


def costs_and_constraints() -> Iterator[Job]:
    robust = replace(
        tree("tree/friedman/absolute", "friedman"), params={"criterion": "absolute_error"}
    )
    yield aiming(robust, Faster(SKLEARN, 10))
    rising = {"monotonic_cst": dict.fromkeys([0, 1, 3, 4], 1)}
    plain_tree, plain_cv = (
        Job("tree/friedman/100k", "friedman", MEDIUM),
        Job("cv/friedman", "friedman", MEDIUM, "cv"),
    )
    yield plain_cv
    for base in (plain_tree, plain_cv, forest("friedman"), boost("friedman")):
        yield variant(base, f"monotonic/{base.model}", Within(base.name, 1.3), params=rising)
    for base in (cv("dense"), forest("dense"), boost("dense")):
        yield variant(base, f"costs/{base.model}", Within(base.name, 1.3), params={"costs": {1: 5}})
    for model, params in (
        ("tree", {"criterion": "poisson"}),
        ("forest", FOREST | {"criterion": "poisson"}),
        ("boost", BOOST | {"loss": "poisson"}),
    ):
        base = Job(f"{model}/claims", "claims", MEDIUM // 2, model, params, weights_as=None)
        yield base
        yield variant(base, f"exposure/{model}", Within(base.name, 1.3), weights_as="exposure")
    for loss, table in (("tweedie", "counts"), ("gamma", "skewed")):
        yield variant(boost(table), f"boost/{loss}", params={"loss": loss}, peers=("lightgbm",))


def fitted_models() -> Iterator[Job]:
    dense, flights = forest("dense"), forest("flights")
    hundred = replace(dense, rows=10_000, params={"n_estimators": 100})
    sklearn = (SKLEARN,)
    for name, base, action, peers, targets in (
        ("predict/tree", DENSE, "predict", sklearn, [Faster(SKLEARN, 3)]),
        ("predict/tree/row", DENSE, "row", sklearn, [Faster(SKLEARN, 5)]),
        ("predict/forest", dense, "predict", dense.peers, []),
        ("predict/forest/flights", flights, "predict", flights.peers, []),
        ("predict/forest/row", hundred, "row", sklearn, [Faster(SKLEARN, 100)]),
        (
            "predict/boost",
            boost("dense"),
            "predict",
            ("xgboost", "catboost", "ydf"),
            [Faster("xgboost", 2)],
        ),
        ("importance/forest", flights, "importance", sklearn, []),
        ("importance/forest/oob", flights, "oob_importance", (), []),
        ("export/text", DENSE_MEDIUM, "export_text", sklearn, []),
        ("save/forest", dense, "save", sklearn, []),
        ("load/forest", dense, "load", sklearn, []),
    ):
        yield variant(base, name, *targets, action=action, peers=peers)


def records() -> Iterator[Job]:
    quick, as_record = Limit("microseconds", 30, "µs"), {"action": "record", "form": "pandas"}
    yield variant(tree("", "mixed"), "predict/tree/record", quick, **as_record)
    faster = Faster("lightgbm", 5)
    yield variant(boost("mixed"), "predict/boost/record", faster, peers=("lightgbm",), **as_record)


def onnx_graphs() -> Iterator[Job]:
    small = replace(forest("dense"), rows=20_000)
    for base, peer in ((small, "skl2onnx"), (boost("dense"), "onnxmltools")):
        yield variant(base, f"onnx/export/{base.model}", action="export_onnx", peers=(peer,))
        yield variant(base, f"onnx/run/{base.model}", action="run_onnx", peers=(peer,))
    surrogates = {"missing": "surrogate"}
    yield variant(
        small, "onnx/run/surrogates", action="run_onnx", table="gaps10", params=surrogates
    )


def explanations() -> Iterator[Job]:
    boosted, full = boost("dense"), replace(forest("dense"), rows=20_000)
    for name, base, options, peers, factor in (
        ("boost", boosted, {"rows": MEDIUM}, ("woodelf", "catboost"), 4),
        ("boost/100", boosted, {"rows": 100}, ("xgboost",), 4),
        ("boost/row", boosted, {"rows": 1}, ("xgboost",), 4),
        ("boost/background", boosted, {"rows": 20_000, "background": 100}, ("woodelf",), 2),
        ("boost/background/100", boosted, {"rows": 100, "background": 100}, ("shap",), 2),
        ("boost/pairs", boosted, {"rows": 1000, "pairs": True}, ("xgboost", "catboost"), 2),
        ("forest", full, {"rows": 100}, ("shap",), 10),
        ("forest/background", full, {"rows": 100, "background": 100}, ("shap",), 2),
    ):
        fastest = Faster(FASTEST, factor)
        yield variant(base, f"shap/{name}", fastest, action="shap", options=options, peers=peers)


def interfaces() -> Iterator[Job]:
    for form in ("pandas", "polars", "csv", "parquet"):
        yield replace(DENSE_MEDIUM, name=f"input/{form}", form=form)
    yield variant(
        DENSE,
        "command/dense",
        Faster(SKLEARN, 25),
        rows=1_000_000,
        action="command",
        form="csv",
        peers=(SKLEARN,),
    )
    yield variant(
        boost("dense"),
        "command/predict",
        Faster("lightgbm", 2),
        Limit("gib", 0.279, "GiB"),  # 300 MB
        rows=1_000_000,
        action="batch",
        options={"fitted_rows": 50_000},
        form="csv",
        peers=("lightgbm",),
    )
    yield Job(
        "import",
        "dense",
        0,
        action="import",
        peers=(SKLEARN, "numpy"),
        targets=(Plus("numpy", 50),),
    )


def other_shapes() -> Iterator[Job]:
    for table in NUMERIC_SHAPES + TEXT_SHAPES:
        form = "pandas" if table in TEXT_SHAPES else "array"
        yield replace(tree(f"tree/{table}", table), form=form)
        if table in ("weights", "gaps30", "ties", "text", "diamonds", "wages"):
            yield replace(boost(table, "lightgbm"), form=form)


def two_threads() -> Iterator[Job]:
    bases = (DENSE, 1.6), (cv("dense"), 1.8), (forest("dense"), 1.8), (boost("dense"), 1.6)
    for base, factor in bases:
        yield variant(base, f"threads/{base.model}", Faster(base.name, factor), threads=2)


def large() -> Iterator[Job]:
    growth = Within("tree/dense/1m", 15)
    yield variant(DENSE, "tree/dense/10m", growth, LEAN, rows=LARGE, peers=("biosphere",))
    from_file = {"rows": LARGE, "action": "command", "form": "csv"}
    boosted = variant(boost("dense"), "", params={"n_iter_no_change": "none"})
    for name, base, cell, row, peers in (
        ("command/dense/10m", DENSE, 8, 0, ()),
        ("command/boost/10m", boosted, 1, 40, ("lightgbm", "xgboost")),
    ):
        lean = Limit("bytes_per_cell", round(cell + row / 28, 2), "bytes a cell")
        yield variant(base, name, lean, peers=peers, **from_file)
        for memory, gib in (("2G", 2), ("800M", 800 / 1024)):  # the second is 3 bytes a cell
            targets = Limit("gib", gib, "GiB"), Within(name, 2.5)
            yield variant(
                base, f"{name}/{memory}", *targets, options={"memory": memory}, **from_file
            )
    yield variant(forest("dense"), "forest/dense/10m", rows=LARGE, peers=("onedal",))
    yield variant(boost("dense"), "boost/dense/10m", rows=LARGE, peers=("lightgbm", "xgboost"))


def with_common_target(job: Job) -> Job:
    """Every job should be twice as fast as its fastest peer, unless its own targets ask as much."""
    speeds = (target.against for target in job.targets if isinstance(target, Faster))
    covered = any(against == FASTEST or [against] == rivals(job) for against in speeds)
    return job if covered or not rivals(job) else aiming(job, Faster(FASTEST, 2))


GROUPS = (
    trees,
    sizing,
    forests,
    boosting,
    costs_and_constraints,
    fitted_models,
    records,
    onnx_graphs,
    explanations,
    interfaces,
    other_shapes,
    two_threads,
    large,
)
JOBS = {job.name: with_common_target(job) for group in GROUPS for job in group()}
