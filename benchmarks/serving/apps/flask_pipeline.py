"""The plain way to serve a scikit-learn pipeline."""

import joblib
import pandas as pd
from flask import Flask, request

app = Flask(__name__)
pipeline = joblib.load("model.joblib")


@app.post("/predict")
def predict() -> list[str]:
    return pipeline.predict(pd.DataFrame(request.get_json())).tolist()


@app.get("/ready")
def ready() -> str:
    return "ready"
