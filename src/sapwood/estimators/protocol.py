"""scikit-learn's estimator protocol, without importing scikit-learn."""

import copy
import inspect
import sys
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, TypeVar

E = TypeVar("E", bound="Estimator")

_ROUTED = ("sample_weight", "groups", "exposure", "time")
UNCHANGED = "$UNCHANGED$"  # scikit-learn's value for a request that stays as it is


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`.

    It is a ValueError and an AttributeError. If the program has imported scikit-learn, catching
    that library's error of the same name catches this one too.

    Examples
    --------
    >>> import sapwood
    >>> try:
    ...     sapwood.DecisionTreeRegressor().predict([[1]])
    ... except sapwood.NotFittedError as error:
    ...     print(error)
    This DecisionTreeRegressor is not fitted yet. Call fit first.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted_error, self.args


def _not_fitted_error(message: str) -> NotFittedError:
    """It is scikit-learn's error of that name too, if the program has loaded that."""
    if loaded := sys.modules.get("sklearn.exceptions"):
        return type("NotFittedError", (NotFittedError, loaded.NotFittedError), {})(message)
    return NotFittedError(message)


class _Parameter(NamedTuple):
    default: Any
    explicit: bool  # named by the class's own __init__, and not reached through **kwargs


def _parameters(estimator: Any) -> dict[str, _Parameter]:
    return _signature(type(estimator))  # type: ignore[arg-type]


@lru_cache(maxsize=128)
def _signature(kind: type) -> dict[str, _Parameter]:
    """What `kind.__init__` names and, if it takes **kwargs, what its parent's does."""
    found: dict[str, _Parameter] = {}
    inits = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    for init in inits:
        given = list(inspect.signature(init).parameters.values())[1:]
        for one in given:
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                found.setdefault(one.name, _Parameter(one.default, init is inits[0]))
        if not any(one.kind is one.VAR_KEYWORD for one in given):
            break
    return found


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _cloned(name: str, value: Any) -> Any:
    if name == "executor":  # a live one cannot be copied, so clones share it
        return value
    clones = _is_estimator(value) and hasattr(value, "__sklearn_clone__")
    return value.__sklearn_clone__() if clones else copy.deepcopy(value)


class Estimator:
    """The arguments of `__init__` are its parameters, each kept under its own name."""

    # scikit-learn requires that predicting leaves __dict__ as it was.
    __slots__ = ("__dict__", "__weakref__", "_cache")

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _estimator_type: ClassVar[str]

    def __setattr__(self, name: str, value: Any) -> None:
        """What was derived for prediction may depend on any attribute, so it is dropped."""
        object.__setattr__(self, "_cache", None)
        object.__setattr__(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, as the constructor takes them.

        Parameters
        ----------
        deep : bool, default=True
            Also give `name__inner` for the parameters of a parameter that is an estimator.

        Returns
        -------
        dict
            Each parameter's value, by name.
        """
        params = {name: getattr(self, name) for name in _parameters(self)}
        for name, value in list(params.items()) if deep else ():
            if _is_estimator(value):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self: E, **params: Any) -> E:
        """Change parameters. Their values are checked by the next `fit`.

        Parameters
        ----------
        **params : dict
            New values, under the names that `get_params` gives. Any other name is a ValueError.

        Returns
        -------
        self : estimator
            This estimator.

        Examples
        --------
        >>> import sapwood
        >>> sapwood.DecisionTreeClassifier().set_params(max_depth=3)
        DecisionTreeClassifier(max_depth=3)
        """
        known = self.get_params(deep=False)
        nested = [key for key in params if key.partition("__")[0] in known and key not in known]
        for name in params.keys() - known.keys() - set(nested):
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}. "
                f"Valid parameters are: {', '.join(sorted(known))}."
            )
        for name in (name for name in params if name in known):
            setattr(self, name, params[name])
        for key in nested:
            name, _, inner = key.partition("__")
            getattr(self, name).set_params(**{inner: params[key]})
        return self

    def __repr__(self) -> str:
        known = _parameters(self)
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if name not in known or repr(value) != repr(known[name].default)
        )
        return f"{type(self).__name__}({', '.join(sorted(changed))})"

    def _not_fitted(self) -> Exception:
        return _not_fitted_error(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_clone__(self: E) -> E:
        """An unfitted copy."""
        params = {name: _cloned(name, value) for name, value in self.get_params(False).items()}
        # A subclass may fix one of these itself, and would then be given it twice.
        known = _parameters(self)
        inherited = {k: params.pop(k) for k in known if k in params and not known[k].explicit}
        twin = type(self)(**params).set_params(**inherited)
        if "_requests" in vars(self):
            vars(twin)["_requests"] = copy.deepcopy(vars(self)["_requests"])
        return twin

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(allow_nan=True, string=True),
        )

    def get_metadata_routing(self) -> Any:
        """What `fit` and `score` ask of scikit-learn's meta-estimators. Needs scikit-learn.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            The requests made by `set_fit_request` and `set_score_request`.
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            asked = vars(self).get("_requests", {}).get(method, {})
            for name in inspect.signature(getattr(self, method)).parameters:
                if name in _ROUTED or name in asked:
                    getattr(request, method).add_request(param=name, alias=asked.get(name))
        return request

    _metadata_request = property(get_metadata_routing)  # where scikit-learn 1.6 looks

    def set_fit_request(
        self: E,
        *,
        sample_weight: bool | str | None = UNCHANGED,
        groups: bool | str | None = UNCHANGED,
        eval_set: bool | str | None = UNCHANGED,
        exposure: bool | str | None = UNCHANGED,
        time: bool | str | None = UNCHANGED,
    ) -> E:
        """Say which metadata scikit-learn's meta-estimators should pass to `fit`.

        It matters only after `sklearn.set_config(enable_metadata_routing=True)`.

        Parameters
        ----------
        sample_weight : bool, str or None, default=UNCHANGED
            True asks for it and False declines it. A string asks for the metadata of that
            name in its place. With None, the meta-estimator refuses to be given it.
        groups : bool, str or None, default=UNCHANGED
            Likewise. Only cross-validated models take it.
        eval_set : bool, str or None, default=UNCHANGED
            Likewise. Only plain boosting takes it.
        exposure : bool, str or None, default=UNCHANGED
            Likewise.
        time : bool, str or None, default=UNCHANGED
            Likewise. Only cross-validated models take it.

        Returns
        -------
        self : estimator
            This estimator.
        """
        return self._request(
            "fit",
            sample_weight=sample_weight,
            groups=groups,
            eval_set=eval_set,
            exposure=exposure,
            time=time,
        )

    def set_score_request(
        self: E,
        *,
        sample_weight: bool | str | None = UNCHANGED,
        exposure: bool | str | None = UNCHANGED,
    ) -> E:
        """Say which metadata scikit-learn's meta-estimators should pass to `score`.

        Parameters
        ----------
        sample_weight : bool, str or None, default=UNCHANGED
            As in `set_fit_request`.
        exposure : bool, str or None, default=UNCHANGED
            Likewise. Only regressors take it.

        Returns
        -------
        self : estimator
            This estimator.
        """
        return self._request("score", sample_weight=sample_weight, exposure=exposure)

    def _request(self: E, method: str, **requests: bool | str | None) -> E:
        changed = {name: value for name, value in requests.items() if value != UNCHANGED}
        vars(self).setdefault("_requests", {}).setdefault(method, {}).update(changed)
        return self
