"""The notice that goes wherever a mark is shown."""

import pandas as pd

NOTICE = "For teaching and research, not for diagnosis."


class Marks(pd.DataFrame):
    """A DataFrame that shows the notice under itself."""

    @property
    def _constructor(self) -> type["Marks"]:
        return Marks

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{NOTICE}"

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_() or ''}<p><i>{NOTICE}</i></p>"
