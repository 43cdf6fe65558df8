"""scikit-learn's protocol for parameters and tags. Importing scikit-learn takes a second, so this does not."""

import inspect
import sys
from typing import Any, ClassVar, Self

from fastanno.errors import InputError


class Estimator:
    """A classifier whose parameters are its constructor's arguments, stored unchanged under the same names."""

    #: 2 if a row is a vector, 3 if it is a matrix.
    INPUT_AXES: ClassVar[int] = 2

    def _defaults(self) -> dict[str, Any]:
        return {name: given.default for name, given in inspect.signature(type(self)).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. None of them is an estimator, so `deep` changes nothing."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change arguments of the constructor, for the next `fit`."""
        known = self._defaults()
        if unknown := sorted(params.keys() - known):
            raise InputError(f"{type(self).__name__} has no parameter {unknown[0]!r}. Choose from: {', '.join(known)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_label=True),
            input_tags=InputTags(two_d_array=self.INPUT_AXES == 2, three_d_array=self.INPUT_AXES == 3),
        )

    def _not_fitted(self) -> InputError:
        """The error to raise. For a program that has imported scikit-learn's NotFittedError, it is one too."""
        kind: type = InputError
        if theirs := sys.modules.get("sklearn.exceptions"):
            kind = type("NotFittedError", (InputError, theirs.NotFittedError), {})
        return kind(f"this {type(self).__name__} has not learned yet: call fit(rows, labels) first")
