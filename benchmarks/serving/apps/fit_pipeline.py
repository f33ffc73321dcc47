"""Run in a peer's own environment: fits the pipeline that it serves, and notes the answers to expect."""

import json
import sys
from pathlib import Path

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

table, target, leaves, saved_as = sys.argv[1:]
X = pd.read_csv(table, keep_default_na=False)
y = X.pop(target)
one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
pipeline = make_pipeline(
    make_column_transformer((one_hot, list(X.select_dtypes(exclude="number"))), remainder="passthrough"),
    DecisionTreeClassifier(max_leaf_nodes=int(leaves), random_state=0),
).fit(X, y)
Path("expected.json").write_text(json.dumps(pipeline.predict(X).tolist()))

if saved_as == "mlflow":
    import mlflow.sklearn

    # With no signature, MLflow is spared checking each request against one.
    mlflow.sklearn.save_model(pipeline, "model", serialization_format="cloudpickle", pip_requirements=[])
else:
    joblib.dump(pipeline, "model.joblib")
