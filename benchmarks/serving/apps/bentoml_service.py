"""The pipeline as a BentoML service, with and without adaptive batching."""

import os
from typing import Any

import bentoml
import joblib
import pandas as pd


@bentoml.service(workers=int(os.environ["WORKERS"]), logging={"access": {"enabled": False}})
class Credit:
    def __init__(self) -> None:
        self.pipeline = joblib.load("model.joblib")

    @bentoml.api
    def predict(self, columns: dict[str, Any]) -> list[str]:
        return self.pipeline.predict(pd.DataFrame(columns)).tolist()

    @bentoml.api(batchable=True)
    def batched(self, rows: list[dict[str, Any]]) -> list[str]:
        return self.pipeline.predict(pd.DataFrame(rows)).tolist()
