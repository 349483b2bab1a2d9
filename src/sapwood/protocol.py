"""scikit-learn's estimator protocol, without importing scikit-learn."""

import copy
import inspect
import sys
from contextlib import suppress
from dataclasses import fields
from typing import Any, ClassVar, TypeVar

E = TypeVar("E", bound="Estimator")

_ROUTED = ("sample_weight", "groups")


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted_error, self.args


def _not_fitted_error(message: str) -> NotFittedError:
    """It is scikit-learn's error of that name too, if the program has loaded that."""
    if loaded := sys.modules.get("sklearn.exceptions"):
        return type("NotFittedError", (NotFittedError, loaded.NotFittedError), {})(message)
    return NotFittedError(message)


class Estimator:
    """A dataclass whose fields are its parameters."""

    # scikit-learn requires that predicting leaves __dict__ as it was.
    __slots__ = ("__dict__", "__weakref__", "_cache")

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _estimator_type: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self: E, **params: Any) -> E:
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}. "
                f"Valid parameters are: {', '.join(sorted(known))}."
            )
        vars(self).update(params)
        self._drop_cache()
        return self

    def _drop_cache(self) -> None:
        with suppress(AttributeError):
            delattr(self, "_cache")

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(sorted(changed))})"

    def _not_fitted(self) -> Exception:
        return _not_fitted_error(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_clone__(self: E) -> E:
        """An unfitted copy. A live executor cannot be copied, so the two share it."""
        params = self.get_params()
        twin = type(self)(
            **{k: v if k == "executor" else copy.deepcopy(v) for k, v in params.items()}
        )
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
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            asked = vars(self).get("_requests", {}).get(method, {})
            for name in inspect.signature(getattr(self, method)).parameters:
                if name in _ROUTED or name in asked:
                    getattr(request, method).add_request(param=name, alias=asked.get(name))
        return request

    _metadata_request = property(get_metadata_routing)  # where scikit-learn 1.6 looks

    def set_fit_request(self: E, **requests: bool | str | None) -> E:
        """Say which metadata scikit-learn's meta-estimators should pass to `fit`."""
        vars(self).setdefault("_requests", {}).setdefault("fit", {}).update(requests)
        return self

    def set_score_request(self: E, **requests: bool | str | None) -> E:
        """Say which metadata scikit-learn's meta-estimators should pass to `score`."""
        vars(self).setdefault("_requests", {}).setdefault("score", {}).update(requests)
        return self
